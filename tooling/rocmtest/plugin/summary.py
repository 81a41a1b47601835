"""The closing summary: what was not checked and why, and whether any GPU was tested."""

import hashlib
import socket
from collections.abc import Iterator, Sequence

import pytest

from rocmtest.plugin.choosing.rules import asks_for_gpus, hides_gpu_use
from rocmtest.plugin.context import context_of, runs_only_ctest_trees
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.header import cautions
from rocmtest.plugin.leases import SLOTS
from rocmtest.plugin.native import KINDS
from rocmtest.plugin.output import output_root
from rocmtest.plugin.recording.node import labels_here
from rocmtest.plugin.results import recorder_of
from rocmtest.plugin.selection import CRITERIA
from rocmtest.reports.summary import findings, gpu_use, unfinished, unused_gpus
from rocmtest.system.gpu import Platform

_HOW_TO_ASK = "A CTest test gets one through RESOURCE_GROUPS, --gpus, or `gpus` in rocmtest.toml"


@pytest.hookimpl(trylast=True)
def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter) -> None:
    config = terminalreporter.config
    if not (recorder := recorder_of(config)):
        return
    results, write, support = recorder.results, terminalreporter.write_line, gpu_support_of(config)
    terminalreporter.write_sep("=", "rocmtest summary")
    for text in findings(results):
        write(text)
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
    for line in unfinished(results, recorder.not_started):
        write(line, yellow=True)
    if config.option.rocmtest_label and not results:
        known = ", ".join(config.stash[CRITERIA].known_labels) or "none"
        write(f"No test was selected. The labels are: {known}", yellow=True)
    if any(result.tested_gpu for result in results):
        write(f"{gpu_use(results)}: {support.description}")
    else:
        advice = f". {_HOW_TO_ASK}" if support.gpus and runs_only_ctest_trees(config) else ""
        if context_of(config).tree.platform is Platform.AMD and not context_of(config).machine.gpus:
            advice = ". --emulate runs them on AMD's emulator"
        write(f"{gpu_use(results)}: {support.description}{advice}", yellow=True, bold=True)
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
        tests = (item for item in items if hides_gpu_use(item))
        if count := sum(not asks_for_gpus(item) for item in tests):
            yield (
                f"{count} tests ran in parallel with no lease on a GPU, so any that use one "
                "shared it; --gpus 1 gives each its own"
            )
