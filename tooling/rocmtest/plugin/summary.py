"""The closing summary: what was not checked and why, and whether any GPU was tested."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pytest

from rocmtest.plugin.gpu import fit_of
from rocmtest.plugin.output import output_root
from rocmtest.plugin.results import gatherer_of
from rocmtest.results.records import Check, Outcome, Result


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    config = terminalreporter.config
    if not (gatherer := gatherer_of(config)):
        return
    results, write = gatherer.results, terminalreporter.write_line
    terminalreporter.write_sep("=", "rocmtest summary")
    for line in _not_checked(results):
        write(line)
    on_gpu = sum(r.used_gpu and r.outcome is not Outcome.SKIPPED for r in results)
    if on_gpu:
        write(f"{on_gpu} tests used a GPU: {fit_of(config).description}")
    else:
        write(f"No GPU was tested: {fit_of(config).description}", yellow=True, bold=True)
    write(f"Output is in {output_root(config)}")
    if gatherer.objection:
        write(f"This run does not pass: {gatherer.objection}", red=True, bold=True)


def _not_checked(results: Sequence[Result]) -> Iterator[str]:
    ran = (result for result in results if result.outcome is not Outcome.SKIPPED)
    yield from _by_cause("Skipped tests", results)
    yield from _by_cause("Skipped checks in tests that ran", (c for r in ran for c in r.checks))


def _by_cause(title: str, records: Iterable[Result | Check]) -> Iterator[str]:
    causes = Counter(record.message for record in records if record.outcome is Outcome.SKIPPED)
    if causes:
        yield f"{title}, by cause:"
        yield from (f"{count:6}  {cause}" for cause, count in causes.most_common())
