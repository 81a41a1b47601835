"""The closing summary: what was not checked and why, and whether any GPU was tested."""

import pytest

from rocmtest.model import Outcome
from rocmtest.plugin.context import borrowing, context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.health import retirements
from rocmtest.plugin.output import output_root
from rocmtest.plugin.results import gatherer_of
from rocmtest.reports.summary import remarks


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    config = terminalreporter.config
    if not (gatherer := gatherer_of(config)):
        return
    results, write = gatherer.results, terminalreporter.write_line
    terminalreporter.write_sep("=", "rocmtest summary")
    for title, lines in remarks(results):
        write("\n  ".join([f"{title}:", *lines]))
    for line in filter(
        None, [*borrowing(context_of(config).subject), *retirements(config), gatherer.warning]
    ):
        write(line, yellow=True)
    on_gpu = sum(r.used_gpu and r.outcome is not Outcome.SKIPPED for r in results)
    if on_gpu:
        write(f"{on_gpu} tests used a GPU: {gpu_support_of(config).description}")
    else:
        write(f"No GPU was tested: {gpu_support_of(config).description}", yellow=True, bold=True)
    write(f"Report: {output_root(config) / 'report.html'}")
    if gatherer.objection:
        write(f"This run does not pass: {gatherer.objection}", red=True, bold=True)
