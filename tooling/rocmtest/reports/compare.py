"""What changed between two runs."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from rocmtest.model import Change, Comparison, Outcome, Result, Run
from rocmtest.model.cases import FAILING, in_one_form, program_of
from rocmtest.model.unfinished import was_lost
from rocmtest.reports.lists import shortened
from rocmtest.reports.summary import origin_facts, start_time, violent_end

#: The summary of a run shows at most this many changes of each kind.
MOST_IN_A_SUMMARY = 10
#: The kinds of change are shown in this order.
_TITLES = {
    "failure": "New failures",
    "vanished": "Vanished",
    "skip": "Newly skipped",
    "excused": "Newly failing, and excused",
    "fix": "Fixed",
    "slower": "Much slower",
    "machine": "Changed in the machine or the build",
}
_WORSE = {"failure": "newly failing", "vanished": "vanished", "skip": "newly skipped"}
# A test must exceed both, since short tests often take twice as long, and long ones a second more.
_SLOWER_TIMES, _SLOWER_SECONDS = 2.0, 1.0


class Section(NamedTuple):
    title: str
    is_worse: bool
    changes: list[Change]


def compare(old: Run, new: Run) -> Comparison:
    before, now = in_one_form(_ended(old), _ended(new))
    changes = [c for test, result in now.items() if (c := _change(before.get(test), result))]
    changes += (c for test, result in now.items() for c in _of_cases(before.get(test), result))
    changes += _gone(before, now, new)
    changes.sort(key=lambda change: change.name)
    changes += _slower(before, now, has_endings=bool(old.origin.build))
    changes += _machine(old, new)
    commit = f" at commit {old.origin.commit[:12]}" if old.origin.commit else ""
    return Comparison(
        against=f"the run of {start_time(old)}{commit}",
        changes=tuple(changes),
        still_failing=sum(
            result.outcome.is_bad and test in before and before[test].outcome.is_bad
            for test, result in now.items()
        ),
        added=len(now.keys() - before.keys()),
    )


def sections(comparison: Comparison) -> Iterator[Section]:
    for kind, title in _TITLES.items():
        if changes := [change for change in comparison.changes if change.kind == kind]:
            yield Section(f"{title} ({len(changes)})", kind in _WORSE, changes)


def is_worse(comparison: Comparison) -> bool:
    return any(change.kind in _WORSE for change in comparison.changes)


def conclusion(comparison: Comparison) -> str:
    counts = Counter(change.kind for change in comparison.changes)
    worse = ", ".join(f"{counts[kind]} {words}" for kind, words in _WORSE.items() if counts[kind])
    words = [f"Worse: {worse}" if worse else "No new failure, vanished test or new skip"]
    words += [f"{comparison.still_failing} still failing"] if comparison.still_failing else []
    words += [f"{comparison.added} did not run before"] if comparison.added else []
    return "; ".join(words)


def comparison_lines(comparison: Comparison, most: int | None = None) -> Iterator[str]:
    """Yields lines for a terminal, with at most `most` changes of each kind."""
    yield f"Compared with {comparison.against}"
    for title, _, changes in sections(comparison):
        yield f"{title}:"
        lines = [f"{change.name}: {change.note}" for change in changes]
        yield from (f"  {line}" for line in shortened(lines, most))
    yield conclusion(comparison)


def _ended(run: Run) -> dict[str, Result]:
    return {result.id: result for result in run.results if not was_lost(result)}


def _change(old: Result | None, new: Result) -> Change | None:
    was, outcome = old.outcome if old else None, new.outcome
    if outcome.is_bad and not (was and was.is_bad):
        earlier = {None: " (it did not run before)", Outcome.PASSED: ""}
        note = earlier.get(was, f" (it was {was and was.value} before)")
        return Change("failure", new.id, new.message + note)
    if old and new.is_excused and was is outcome and violent_end(new) not in ("", violent_end(old)):
        return Change("excused", new.id, f"{outcome.value} as before, but now {violent_end(new)}")
    if was is None or was is outcome or outcome.is_bad:
        return None
    if outcome is Outcome.SKIPPED:
        return Change("skip", new.id, new.message)
    if was is Outcome.PASSED:
        return Change("excused", new.id, f"{outcome.value}: {new.message}")
    if old and outcome is Outcome.PASSED and was is not Outcome.SKIPPED:
        return Change("fix", new.id, f"{was.value} before: {old.message}")
    return None


def _of_cases(old: Result | None, new: Result) -> Iterator[Change]:
    """Yields the checks that newly fail within a test that already failed."""
    if not (old and old.outcome in FAILING and new.outcome in FAILING):
        return
    was = {check.name for check in old.checks if check.outcome in FAILING}
    now = {check.name: check for check in new.checks if check.outcome in FAILING}
    for name, check in now.items():
        if name not in was:
            is_excused = not check.outcome.is_bad or new.outcome is Outcome.QUARANTINED
            note = check.message or "this case is newly failing, in a test that already failed"
            yield Change("excused" if is_excused else "failure", f"{new.id}::{name}", note)


def _gone(before: Mapping[str, Result], now: Mapping[str, Result], new: Run) -> Iterator[Change]:
    unstarted = {*new.not_started, *(result.id for result in new.results)}
    of_other_shards = set(new.selected) - unstarted if new.shard else set()
    gone = [r for test, r in before.items() if test not in now]
    gone = [r for r in gone if of_other_shards.isdisjoint((r.id, program_of(r.id)))]
    groups = {group for test in (*now, *of_other_shards) for group in _groups(test)} if gone else ()
    for old in gone:
        if old.id in groups or re.fullmatch(r"gw\d+", old.id):
            # It stood for tests that could not be collected, or for a worker that died.
            if old.outcome.is_bad:
                yield Change("fix", old.id, f"{old.outcome.value} before: {old.message}")
        elif old.id in unstarted:
            yield Change("vanished", old.id, "it never started")
        elif group := next(filter(None, map(now.get, _groups(old.id))), None):
            yield Change("vanished", old.id, f"{group.id} {group.outcome.value}: {group.message}")
        else:
            yield Change("vanished", old.id, "it was not collected, or not selected")


def _groups(test: str) -> Iterator[str]:
    """Yields the ids of the folders, the module and the classes that hold a test."""
    return (test[: cut.start()] for cut in re.finditer("::|/", test))


def _slower(
    before: Mapping[str, Result], now: Mapping[str, Result], *, has_endings: bool
) -> list[Change]:
    """Without `has_endings`, the earlier run is too old to show which tests were batched."""
    slower = []
    for test, new in now.items():
        old = before.get(test)
        if old and old.outcome is new.outcome is Outcome.PASSED and old.attempts and new.attempts:
            if has_endings and new.attempts[-1].endings and not old.attempts[-1].endings:
                continue  # In its batch, its time did not include the start of the program.
            then, seconds = old.attempts[-1].seconds, new.attempts[-1].seconds
            if seconds >= max(then * _SLOWER_TIMES, then + _SLOWER_SECONDS):
                slower.append((then - seconds, test, f"{then:.2f} s -> {seconds:.2f} s"))
    return [Change("slower", test, note) for _, test, note in sorted(slower)]


def _machine(old: Run, new: Run) -> Iterator[Change]:
    before, now = ({**run.system, **origin_facts(run)} for run in (old, new))
    for name in {**before, **now}:
        values = before.get(name, "none"), now.get(name, "none")
        # A merged run lists its shards' values in any order, and every CI run has its own id.
        if name != "CI run" and set(values[0].split("; ")) != set(values[1].split("; ")):
            yield Change("machine", name, " -> ".join(values))
