"""Under --each-gpu, fails the benchmarks of a device or a link that is slower than its peers."""

from collections import defaultdict
from collections.abc import Generator, Sequence
from dataclasses import replace

import pytest

from rocmtest.bench import peers
from rocmtest.history.records import Record
from rocmtest.model import Outcome, Result, naming, split_pinned
from rocmtest.plugin.context import context_of
from rocmtest.plugin.dispatch import run_tests
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.native import NativeItem
from rocmtest.plugin.recording.folding import native_result, notes_of
from rocmtest.plugin.repeat import repeat_command
from rocmtest.plugin.results import Recorder
from rocmtest.plugin.rounds import keep_one_report_each
from rocmtest.system.links import kinds_of_link

#: A suspect is measured again so often, after all the others, in case the machine was busy.
_SECOND_CHANCES = 2


class Outliers:
    def __init__(self, config: pytest.Config, recorder: Recorder) -> None:
        self._config, self._recorder = config, recorder
        self._links = kinds_of_link(gpu_support_of(config).gpus, context_of(config).settings)
        self._passes: dict[str, Result] = {}
        self._scores: dict[tuple[str, str], Record] = {}

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        result = native_result(report)
        if not (result and result.measurements and split_pinned(result.id)[1]):
            return
        self._passes.pop(result.id, None)
        if result.outcome is Outcome.PASSED:
            self._passes[result.id] = result
            for record in map(Record.from_plain, result.measurements):
                if record.samples:
                    key = result.id, record.series.subtest
                    self._scores[key] = peers.with_best_sample(record, self._scores.get(key))

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self, session: pytest.Session) -> Generator[None, object, object]:
        outcome = yield
        items = {item.nodeid: item for item in session.items if isinstance(item, NativeItem)}
        for _ in range(_SECOND_CHANCES):
            judged = self._judged(items)
            if suspects := [items[test] for test, own in judged.items() if _failures(own)]:
                run_tests(session, suspects)
        judged = self._judged(items)
        for test, records in judged.items():
            self._conclude(items[test], records)
        alone = [t for t, own in judged.items() if any(r.reason == peers.NO_PEERS for r in own)]
        self._recorder.notices += naming("Not compared, for want of a like peer", alone)
        keep_one_report_each(self._config)
        return outcome

    def _judged(self, items: dict[str, NativeItem]) -> dict[str, list[Record]]:
        measured = {
            (test, name): peers.Measured(
                record,
                self._links.get(frozenset(split_pinned(test)[1]), ""),
                items[test].spec.threshold or peers.THRESHOLD,
            )
            for (test, name), record in self._scores.items()
            if test in self._passes
        }
        by_test = defaultdict(list)
        for test, record in peers.judged(measured):
            by_test[test].append(record)
        return by_test

    def _conclude(self, item: NativeItem, records: Sequence[Record]) -> None:
        plain = tuple(record.to_plain() for record in records)
        result = replace(self._passes[item.nodeid], measurements=plain)
        if not (failures := _failures(records)):
            self._recorder.add(result)
            return
        details = "\n".join(failures)
        repeat = repeat_command(self._config, item.path, item.nodeid, is_among_peers=True)
        report = pytest.TestReport(item.nodeid, item.location, {}, "failed", details, "call")
        changes = {"message": failures[0], "details": details, "repeat": repeat}
        notes_of(report)["result"] = replace(result, outcome=Outcome.FAILED, **changes)  # type: ignore[arg-type]
        item.ihook.pytest_runtest_logreport(report=report)


def _failures(records: Sequence[Record]) -> list[str]:
    return [f"{each.series.name}: {each.reason}" for each in records if each.status.is_bad]
