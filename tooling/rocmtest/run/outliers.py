"""Under --each-gpu, fails the benchmarks of a device or a link that is slower than its peers."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from rocmtest.bench import peers
from rocmtest.engine.pool import Lease
from rocmtest.history.records import Record
from rocmtest.model import Outcome, Result, Verdict, naming
from rocmtest.run.context import Context
from rocmtest.run.events import Finished, Listener
from rocmtest.run.repeat import repeat_command
from rocmtest.run.settle import settle
from rocmtest.run.tests import Observation, Order, Test
from rocmtest.system.links import kinds_of_link

#: A slow device is measured again this many times, after all the others, in case the machine was
#: busy.
_SECOND_CHANCES = 2


class Outliers:
    def __init__(self, context: Context) -> None:
        self._context, self._links = context, kinds_of_link(context.gpus.gpus, context.settings)
        self._passes: dict[str, tuple[Test, Result]] = {}
        self._scores: dict[tuple[str, str], Record] = {}

    def note(self, event: Finished) -> None:
        result, test = event.result, event.test
        if not (test and test.needs.devices):
            return
        self._passes.pop(result.id, None)
        if result.outcome is Outcome.PASSED:
            self._passes[result.id] = test, result
            for record in map(Record.from_plain, result.measurements):
                if record.samples:
                    key = result.id, record.series.subtest
                    self._scores[key] = peers.with_best_sample(record, self._scores.get(key))

    def judge(self, run: Callable[[Sequence[Test]], None], publish: Listener) -> list[str]:
        """Judges the devices after the run's last test, and returns warnings."""
        for _ in range(_SECOND_CHANCES):
            if suspects := [
                self._passes[t][0] for t, own in self._judged().items() if _failures(own)
            ]:
                run(suspects)
        judged = self._judged()
        for test, records in judged.items():
            publish(self._concluded(*self._passes[test], records))
        alone = [t for t, own in judged.items() if any(r.reason == peers.NO_PEERS for r in own)]
        return naming("Not compared, since no other GPU or link is of the same type", alone)

    def _judged(self) -> dict[str, list[Record]]:
        measured = {}
        for (name, subtest), record in self._scores.items():
            if name in self._passes and (test := self._passes[name][0]).spec:
                link = self._links.get(frozenset(test.needs.devices), "")
                threshold = test.spec.threshold or peers.THRESHOLD
                measured[name, subtest] = peers.Measured(record, link, threshold)
        by_test = defaultdict(list)
        for name, record in peers.judged(measured):
            by_test[name].append(record)
        return by_test

    def _concluded(self, test: Test, result: Result, records: Sequence[Record]) -> Finished:
        result = replace(result, measurements=tuple(record.to_plain() for record in records))
        if not (failures := _failures(records)):
            return Finished(result)
        seen = Observation(Verdict(Outcome.FAILED, "\n".join(failures)), may_repeat=False)
        outcome = settle(Order(test, Lease(), ""), seen, ()).verdict.outcome
        # The command has no --gpu-pool, since the test needs its peers.
        repeat = repeat_command(self._context, test)
        changes = {"message": failures[0], "details": seen.verdict.reason, "repeat": repeat}
        return Finished(replace(result, outcome=outcome, **changes), test, seen)  # type: ignore[arg-type]


def _failures(records: Sequence[Record]) -> list[str]:
    return [f"{each.series.name}: {each.reason}" for each in records if each.status.is_bad]
