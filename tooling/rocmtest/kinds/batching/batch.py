"""Runs a batch, and decides which of its tests have their verdict and which must run again.

A pass counts only if its process ends well. A failed case also gives its process a bad exit
status, which could hide a leak or the like, so the others then run again without it.
"""

import re
from collections.abc import Iterable, Mapping, Sequence

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.inquiry import Suspicion
from rocmtest.kinds.batching.shared import SharedProgram, Step, Trial, Watcher, new_seed
from rocmtest.model import TestSpec

#: Up to this many failures of a batch are each investigated separately.
_FEW = 4
#: A fault at exit is blamed on the program if this many cases show it alone. Among five cases, one
#: may fail to show it.
_FEWEST_PROBES, _MOST_PROBES = 3, 5
#: Fruitless attempts to sort out failures may take this long, or as long as one start for each
#: failure.
_SORTING_SECONDS = 10.0
#: After one of these errors, every call of HIP or CUDA in that process fails.
_STICKY = re.compile(
    r"(?i)illegal ?(?:address|memory access|instruction)|launch ?failure|misaligned ?address"
    r"|device-side assert|ErrorAssert|ECC ?(?:Not|Un)correctable|ContextIsDestroyed"
)


class Batch:
    """A batch of tests that have the same `batch_key`. `run` fills in the fields."""

    def __init__(self, tests: Sequence[TestSpec], *, expects_failures: bool) -> None:
        assert isinstance(tests[0].batch_key, SharedProgram)
        self._tests, self.program = tests, tests[0].batch_key
        self._expects_failures, self._seed = expects_failures, new_seed()
        #: These tests are still undecided.
        self._open = {test.name: test for test in tests}
        self.settled: Mapping[str, Step] = {}
        #: These tests must run again as smaller batches. A batch of one runs alone.
        self.again: list[list[TestSpec]] = []
        #: A fault that the program has whichever cases it runs.
        self.program_fault = ""
        self.trial: Trial | None = None

    def run(self, sandbox: Sandbox, watcher: Watcher) -> None:
        self._sandbox, self._watcher = sandbox, watcher
        try:
            self.trial = self.program.together(self._tests, sandbox, self._seed, watcher)
            self._decide(self.trial)
        finally:
            del self._watcher  # It refers back to this batch, whose memory the reports will need.

    def left_over(self) -> list[list[TestSpec]]:
        """Returns the tests that are still undecided. Each of them runs alone."""
        return [[test] for test in self._open.values()]

    def show_the_programs_fault(self, sandbox: Sandbox) -> None:
        """Runs one case that shows the fault, so that the evidence is short and can be repeated."""
        assert self.trial
        for test in self._tests[:_MOST_PROBES]:
            trial = self.program.together([test], sandbox, self._seed, None)
            if trial.exit_fault == self.trial.exit_fault:
                return

    def _decide(self, trial: Trial) -> None:
        failures = trial.failures
        if self._expects_failures and not trial.running:
            self._after_known_failures(trial, failures)
        elif failures:
            # Known failures that came before a crash stay together.
            self._after_failures(trial, [trial.running] if self._expects_failures else failures)
        elif self._has_ended_well(trial):
            self._settle(trial.ended)

    def _after_known_failures(self, trial: Trial, failures: Mapping[str, str]) -> None:
        if not self._has_ended_well(trial):
            return
        settled = {}
        for name, reason in failures.items():
            settled[name] = trial.ended[name]
            if _STICKY.search(reason):  # The later ones would fail even if they were fixed.
                break
        self._settle(settled or trial.ended)
        if failures:
            self._again(self._open)

    def _has_ended_well(self, trial: Trial) -> bool:
        """Says whether the process ended well. If it did not, this also decides what runs next."""
        if not trial.fault:
            return True
        if trial.exit_fault and self._is_the_programs(trial):
            self.program_fault = trial.fault
            return True
        if trial.ended:
            self._suspect(trial, {self._first_with_the_fault(trial): trial.fault})
            self._again_in_halves()
        return False

    def _is_the_programs(self, trial: Trial) -> bool:
        known, fault, names = self.program.exit_faults, trial.exit_fault, list(trial.ended)
        if fault not in known and len(names) >= _FEWEST_PROBES:
            count = min(len(names), _MOST_PROBES)
            probes = (names[(len(names) - 1) * n // (count - 1)] for n in range(count))
            spare = int(count == _MOST_PROBES)
            for name in probes:
                if (spare := spare - (self._try([name]).exit_fault != fault)) < 0:
                    break
            known[fault] = spare >= 0
        return self.program.has_own_fault(trial)

    def _first_with_the_fault(self, trial: Trial) -> str:
        names = list(trial.ended)
        low, high = 1, len(names)
        while low < high:
            middle = (low + high) // 2
            shorter = self._try(names[:middle])
            shows = shorter.fault and not self.program.has_own_fault(shorter)
            low, high = (low, middle) if shows else (middle + 1, high)
        return names[high - 1]

    def _after_failures(self, trial: Trial, failed: Iterable[str]) -> None:
        reasons, (own, cleared) = trial.failures, self._sort_out(trial, list(failed))
        self._suspect(trial, {name: reasons[name] for name in own})
        if len(cleared) <= _FEW:
            self._suspect(trial, {name: reasons[name] for name in cleared})
        elif next(iter(reasons)) not in own:
            # A case that passed has broken the process. One inquiry is enough to name it.
            note = f"{len(cleared) - 1} later cases failed in that batch too, and pass without it."
            self._suspect(trial, {cleared[0]: reasons[cleared[0]]}, note)
            self._again(cleared[1:])
        self._again(name for name in trial.ended if name in self._open)
        self._again_in_halves()

    def _sort_out(self, trial: Trial, suspects: list[str]) -> tuple[list[str], list[str]]:
        """Returns the tests that may fail by themselves, and those that pass without the others.

        The first failure in a process cannot be caused by a later test, so it is taken out and the
        rest run again. As long as that makes no other test pass, twice as many are taken out each
        time.
        """
        own, cleared, taken = list[str](), list[str](), 1
        overhead = trial.finished.seconds - sum(step.seconds for step in trial.ended.values())
        seconds_left = max(_SORTING_SECONDS, overhead * len(suspects))
        while len(suspects) > _FEW and seconds_left > 0:
            tried = self._try(suspects)
            passed = tried.ended.keys() - tried.failures.keys()
            cleared += [name for name in suspects if name in passed]
            suspects = [name for name in suspects if name not in passed]
            taken = 1 if passed else taken
            seconds_left -= 0 if passed else tried.finished.seconds
            own, suspects, taken = own + suspects[:taken], suspects[taken:], 2 * taken
        return own + suspects, cleared

    def _try(self, names: Sequence[str]) -> Trial:
        """Runs these tests in an empty folder as an experiment, which gives no test its verdict."""
        tests, twin = [self._open[name] for name in names], self._sandbox.twin("sorting")
        return self.program.together(
            tests, twin, self._seed, lambda running, _: self._watcher(running, {})
        )

    def _settle(self, steps: Mapping[str, Step]) -> None:
        self.settled = steps
        self._open = {name: test for name, test in self._open.items() if name not in steps}

    def _suspect(self, trial: Trial, reasons: Mapping[str, str], note: str = "") -> None:
        by_name = {test.name: test for test in self._tests}
        order = [by_name[name] for name in (*trial.ended, trial.running) if name]
        failed, folder = trial.failures.keys(), self._sandbox.path
        for name, reason in reasons.items():
            test = self._open.pop(name)
            suspicion = Suspicion(test, order, failed, reason, folder, self._seed, note)
            self.again.append([suspicion.as_spec()])

    def _again(self, names: Iterable[str]) -> None:
        if tests := [self._open.pop(name) for name in list(names)]:
            self.again.append(tests)

    def _again_in_halves(self) -> None:
        """Reruns the rest in two halves, so that each crash does not cost a pass over all cases."""
        names = list(self._open)
        self._again(names[: len(names) // 2])
        self._again(names[len(names) // 2 :])
