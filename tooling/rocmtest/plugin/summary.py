"""The closing summary: what was not checked and why, and whether any GPU was tested."""

import hashlib
import socket
from collections.abc import Iterator, Sequence

import pytest

from rocmtest.model import naming
from rocmtest.plugin.context import cautions, runs_only_ctest_trees
from rocmtest.plugin.folding import INTERRUPTED
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import SLOTS
from rocmtest.plugin.native import KINDS
from rocmtest.plugin.node import labels_here
from rocmtest.plugin.output import output_root
from rocmtest.plugin.results import recorder_of
from rocmtest.plugin.rules import asks_for_gpus, is_of_a_framework
from rocmtest.plugin.selection import CRITERIA
from rocmtest.reports.summary import CAUSES, remarks, shared_causes, unused_gpus

_HOW_TO_ASK = "A CTest test gets one through RESOURCE_GROUPS, --gpus, or `gpus` in rocmtest.toml"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    config = terminalreporter.config
    if not (recorder := recorder_of(config)):
        return
    results, write, support = recorder.results, terminalreporter.write_line, gpu_support_of(config)
    terminalreporter.write_sep("=", "rocmtest summary")
    if causes := shared_causes(results):
        write("\n  ".join([CAUSES, *causes]))
    for title, lines in remarks(results):
        write("\n  ".join([f"{title}:", *lines]))
    warnings = [*config.stash[CRITERIA].warnings, *recorder.warnings]
    warnings += [*recorder.node.warnings, *recorder.notices]
    for line in (*cautions(config), *recorder.retirements.values(), *warnings):
        write(line, yellow=True)
    for line in _advice(config, recorder.session.items):
        write(line, yellow=True)
    if (shard := config.stash[CRITERIA].shard) and (selected := config.stash[CRITERIA].selected):
        digest = hashlib.sha256(ascii(sorted(selected)).encode()).hexdigest()[:12]
        write(
            f"Shard {shard[0]} of {shard[1]} has {len(results) + len(recorder.not_started)} "
            f"of {len(selected)} tests; the digest of all their ids is {digest}"
        )
    cut_short = [result.id for result in results if result.message == INTERRUPTED]
    for what, tests in (("were interrupted", cut_short), ("never started", recorder.not_started)):
        for line in naming(f"{len(tests)} tests {what}", tests):
            write(line, yellow=True)
    if config.option.label and not results:
        known = ", ".join(config.stash[CRITERIA].known_labels) or "none"
        write(f"No test was selected. The labels are: {known}", yellow=True)
    if on_gpu := sum(result.tested_gpu for result in results):
        kind = "an emulated" if any(result.emulated for result in results) else "a"
        write(f"{on_gpu} tests used {kind} GPU: {support.description}")
    else:
        advice = f". {_HOW_TO_ASK}" if support.gpus and runs_only_ctest_trees(config) else ""
        write(f"No GPU was tested: {support.description}{advice}", yellow=True, bold=True)
    for line in unused_gpus([(socket.gethostname(), e) for e in labels_here(config)], results):
        write(line, yellow=True)
    if recorder.wrote_reports:
        write(f"Report: {output_root(config) / 'report.html'}")
    for fault in (*recorder.faults, *recorder.losses):
        write(f"This run does not pass: {fault}", red=True, bold=True)


def _advice(config: pytest.Config, items: Sequence[pytest.Item]) -> Iterator[str]:
    for kind in config.stash[KINDS].values() if KINDS in config.stash else ():
        yield from kind.advice()
    if config.stash.get(SLOTS, 1) > 1 and gpu_support_of(config).devices:
        tests = (item for item in items if is_of_a_framework(item))
        if count := sum(not asks_for_gpus(item) for item in tests):
            yield (
                f"{count} tests ran in parallel with no lease on a GPU, so any that use one "
                "shared it; --gpus 1 gives each its own"
            )
