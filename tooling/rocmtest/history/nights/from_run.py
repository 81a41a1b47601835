"""Converts a rocmtest run into nights."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import PureWindowsPath

from rocmtest.history.nights import night
from rocmtest.history.nights.night import UNKNOWN, Cell, Night, Place, columns, digest, put
from rocmtest.model import Outcome, Result, Run, own_name
from rocmtest.model.excusing import XPASS, only_cases_passed
from rocmtest.model.making_up import parts_of
from rocmtest.model.scope import UNEXPECTED_PASS
from rocmtest.model.unfinished import is_unfinished
from rocmtest.reports.machines import gpus_in, systems_in
from rocmtest.text import readable

_STATES = {
    Outcome.FAILED: night.FAILED,
    Outcome.ERROR: night.ERROR,
    Outcome.SKIPPED: night.SKIPPED,
    Outcome.XFAILED: night.XFAILED,
    Outcome.QUARANTINED: night.QUARANTINED,
}
#: A JUnit file in CTest's form has its `junit_key` under this name.
KEY_PROPERTY = "rocmtest.run"
#: Such a file has the faults of a run as a test of this name.
WHOLE_RUN = "the run as a whole"
_NO_RESULT = Cell(night.NO_RESULT)


def name_of(test: str) -> str:
    """Returns the test's own name, which is also its name in the JUnit file of its own tool."""
    name = own_name(test)
    return name if name.isascii() else readable(name)


def place_of(system: Mapping[str, str]) -> Place:
    archs = {(g.arch or UNKNOWN) + ("-emulated" if g.is_emulated else "") for g in gpus_in(system)}
    arch = "+".join(sorted(archs)) or "host"
    if wrapper := system.get("Wrapper", "").split():  # It changes both outcomes and durations.
        arch += "-" + PureWindowsPath(wrapper[0].strip("'\";")).stem
    os = "+".join(systems_in(system)) or UNKNOWN
    return Place(readable(arch) if "GPUs" in system else UNKNOWN, os)


def junit_key(started: float, seconds: float) -> str:
    """Identifies a run by the start and the duration that its JUnit file has too."""
    return digest("junit", int(started), f"{seconds:.3f}")


def nights_of(run: Run) -> list[Night]:
    """Returns a night for each shard and rerun, so that any that was stored before is recognised.

    Reruns come last, since one may become a stored run of its own that a later shard would join.
    """
    alias, place = junit_key(run.started, run.seconds), place_of(run.system)
    parts, selected = parts_of(run), set(run.selected)
    is_part = bool(run.shard) or len(parts) > 1
    nights: list[Night] = []
    for results, is_rerun in parts:
        cells: dict[str, Cell] = {}
        for result in results:
            put(cells, name_of(result.id), cell_of(result))
        if not nights:
            for test in sorted(selected.union(run.not_started) - {r.id for r in results}):
                cells.setdefault(name_of(test), _NO_RESULT)
        started, deselected = run.started, run.deselected
        if is_rerun:
            started = min((r.attempts[0].start for r in results if r.attempts), default=started)
            # Otherwise the tests that it did not run again would seem to have been removed.
            deselected += len(run.results) - len(results)
        key = _key(run, results, () if is_rerun else selected)
        made = Night(key, alias, place, started, run.origin, *columns(cells), deselected, is_part)
        nights += [made] if made.size else []
    return nights


def _key(run: Run, results: Sequence[Result], selected: Collection[str]) -> str:
    """Identifies a shard by when and where its last test began, which no merge changes.

    A fixture that several shards run is not among the `selected` tests, and a merge keeps one copy.
    """
    own = (r for r in results if r.attempts and (r.id in selected or not selected))
    starts = [(r.attempts[-1].start, r.id, r.attempts[-1].host) for r in own]
    return digest(run.origin.commit, max(starts) if starts else (run.started, results[0].id))


def cell_of(result: Result) -> Cell:
    attempts, outcome, seconds = result.attempts, result.outcome, _seconds_of(result)
    if outcome is Outcome.PASSED:
        if len(attempts) > 1:
            return Cell(night.PASSED_ON_RERUN, seconds, readable(attempts[0].message))
        return Cell(night.PASSED, seconds)
    if is_unfinished(result):
        return _NO_RESULT
    if outcome.is_bad and 0 < result.failures < result.runs:
        return Cell(night.FAILED_SOME_ROUNDS, seconds, readable(result.message))
    # After an unexpected pass, the test counts as it would have ended without that entry.
    if outcome is Outcome.FAILED and result.ending == UNEXPECTED_PASS:
        return unexpected_pass(seconds, [each.message for each in attempts[:-1]])
    if outcome is Outcome.FAILED and only_cases_passed(result.message):
        inside = {check.outcome for check in result.checks}
        if not (known := [o for o in (Outcome.QUARANTINED, Outcome.XFAILED) if o in inside]):
            return unexpected_pass(seconds, [each.message for each in attempts[:-1]])
        outcome = known[0]
    return Cell(_STATES[outcome], seconds, readable(result.message))


def _seconds_of(result: Result) -> float:
    """Returns how long the last attempt took, without what the run spent on a native failure."""
    if not result.attempts:
        return 0.0
    last = result.attempts[-1]
    is_odd = result.timed_out or result.outcome is Outcome.ERROR
    if is_odd and own_name(result.id) != result.id:
        # The attempt includes taking the stack of a hang, or looking for a missing program.
        return min(last.seconds, sum(ending.seconds for ending in last.endings))
    return last.seconds


def unexpected_pass(seconds: float, earlier: Sequence[str]) -> Cell:
    """`earlier` has the messages of the attempts before it, which may have been passes too."""
    failures = [message for message in earlier if not message.startswith(XPASS)]
    if failures:
        return Cell(night.PASSED_ON_RERUN, seconds, readable(failures[0]))
    return Cell(night.PASSED, seconds)
