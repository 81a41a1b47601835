"""`known add` writes the entries that excuse exactly the failures of some runs."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from rocmtest.config.patterns import Matcher
from rocmtest.errors import RocmtestError
from rocmtest.known.by_cases import by_cases
from rocmtest.known.config_file import ConfigFile
from rocmtest.known.runs import holds, names_fitting
from rocmtest.model import ANY_ENDING, Outcome, Result, Run, own_name
from rocmtest.model.excusing import can_be_overridden, covers
from rocmtest.model.scope import ORDINARY_FAILURE, UNEXPECTED_PASS, Scope
from rocmtest.text import readable


class Wish(NamedTuple):
    reason: str
    #: Whether to quarantine even the tests that fail every time.
    quarantine: bool = False
    until: datetime.date | None = None


class _Excuse(NamedTuple):
    kind: str
    ending: str = ""


class Added(NamedTuple):
    recorded: int
    known_already: int
    #: These are the failures and faults that would still fail those runs.
    left: list[str]


def add_failures(file: ConfigFile, runs: Sequence[tuple[Run, Scope]], wish: Wish) -> Added:
    by_machine: dict[Scope, dict[str, list[Result]]] = defaultdict(lambda: defaultdict(list))
    failed = {result.id for run, _ in runs for result in run.results if result.outcome.is_bad}
    for run, scope in runs:
        own = by_machine[replace(scope, is_whole=False)]
        for result in (each for each in run.results if each.id in failed):
            own[result.id].append(result)
    matcher, known, left = Matcher(file.rules), 0, [f for run, _ in runs for f in _faults(run)]
    entries: dict[tuple[Scope, _Excuse], list[str]] = defaultdict(list)
    for scope, tests in by_machine.items():
        for test, results in sorted(dict(by_cases(tests)).items()):
            if not (failures := [result for result in results if result.outcome.is_bad]):
                continue
            if obstacle := next(filter(None, map(_obstacle, failures)), ""):
                left.append(f"{own_name(test)}: {obstacle}")
            elif _is_excused(file, matcher, test, scope, excuse := _excuse_for(results, wish)):
                known += 1
            else:
                entries[replace(scope, rocm=None), excuse].append(test)
    for (scope, excuse), ids in entries.items():
        ending = {"ending": excuse.ending} if excuse.ending else {}
        until = {"until": wish.until} if wish.until else {}
        values = {excuse.kind: wish.reason, **ending, **_conditions(scope), **until}
        file.add_entry(values | {"ids": sorted(set(ids))})
    return Added(sum(map(len, entries.values())), known, left)


def _faults(run: Run) -> Iterator[str]:
    yield from run.faults
    if run.not_started:
        yield f"{len(run.not_started)} tests never started, so they may fail too"


def _obstacle(failure: Result) -> str:
    if failure.ending == UNEXPECTED_PASS:
        cure = "`rocmtest known prune` removes its entry" if failure.excuse else "remove its marker"
        return f"it passed, though it is expected to fail; {cure}"
    if not failure.ending:
        return f"no entry can excuse a failure outside the test itself: {failure.message}"
    return "" if readable(failure.id) == failure.id else "its id has bytes that TOML cannot store"


def _excuse_for(results: Sequence[Result], wish: Wish) -> _Excuse:
    """Chooses xfail for a test that fails every time, and quarantine for any other."""
    passes_too = any(r.outcome is Outcome.PASSED or r.failures < r.runs for r in results)
    # A case that fails only after others passes when it runs alone.
    if wish.quarantine or passes_too or any(result.after for result in results):
        return _Excuse("quarantine")
    failures = [result for result in results if result.outcome.is_bad]
    ending, *others = {result.ending for result in failures}
    if others or any(map(_ended_in_several_ways, failures)):
        return _Excuse("xfail", ANY_ENDING)
    return _Excuse("xfail", "" if ending == ORDINARY_FAILURE else ending)


def _ended_in_several_ways(result: Result) -> bool:
    last = (attempt.endings[-1] for attempt in result.attempts if attempt.endings)
    return len({(bool(ending.signal), ending.timed_out) for ending in last}) > 1


def _is_excused(
    file: ConfigFile, matcher: Matcher, test: str, scope: Scope, needed: _Excuse
) -> bool:
    """Whether the config file, as it is now, already excuses the test.

    The file may have changed since the run, for example when a run is added twice.
    """
    numbers = sorted(matcher.rules_with(names_fitting(matcher, test)))
    excuse, expected = None, ""
    for rule in (file.rules[number] for number in numbers):
        applies = holds(rule.conditions, scope) and not rule.conditions.has_expired
        if rule.excuse and applies and can_be_overridden(excuse):
            excuse, expected = rule.excuse, rule.ending
    if excuse and excuse.kind == "xfail":
        return needed.kind == "xfail" and covers(expected, needed.ending)
    return bool(excuse)


def _conditions(scope: Scope) -> dict[str, Any]:
    if not all(scope.archs):
        raise RocmtestError("the run did not know the architecture of its GPUs")
    conditions = {"arch": list(scope.archs) if scope.archs[1:] else scope.archs[0], "os": scope.os}
    if scope.emulator is not None:  # A failure there says nothing about the real GPU.
        conditions["emulator"] = ".".join(map(str, scope.emulator)) or ">=0"
    return conditions
