"""Measures one case on both sides in turns, until each of its scores has a verdict."""

import statistics
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace

from rocmtest.bench.ab.paired import Change, head_goes_first, judge_pairs
from rocmtest.bench.credentials import without_credentials
from rocmtest.bench.output import ExecutionError, Measurement, ResultError
from rocmtest.history.verdict import CONFIRMATIONS, TOO_NOISY, outside
from rocmtest.model import Bounds, Outcome
from rocmtest.process import CannotStart

Scores = Mapping[str, Measurement]
#: Runs one side's program once. With names, only those scores are needed.
Measure = Callable[[Collection[str]], Scores]


@dataclass(frozen=True)
class Row:
    name: str
    status: Outcome
    reason: str = ""
    unit: str = ""
    flag: str = ""
    threshold: float | None = None
    #: The samples of the two sides, paired by their index. Both are in BASE's unit.
    base: tuple[float, ...] = ()
    head: tuple[float, ...] = ()
    change: Change | None = None
    #: Whether BASE has no version of this case, so that HEAD has nothing to be compared with.
    is_unpaired: bool = False


@dataclass
class Runner:
    """One side's program, and all the scores that it has given."""

    measure: Measure
    bounds: Bounds = (None, None)
    taken: dict[str, list[Measurement]] = field(default_factory=dict)

    def attempt(self, names: Collection[str]) -> Scores | str:
        """Returns the scores, or the reason why there are none."""
        try:
            scores = self.measure(names)
            for name in names or scores:
                same = self.taken.setdefault(name, [])
                same.append(scores[name])
                scores[name].score_like(same[0])
        except (ExecutionError, ResultError, CannotStart) as error:
            return without_credentials(str(error))
        return scores


def measure_in_turns(case: str, base: Runner | None, head: Runner, threshold: float) -> list[Row]:
    """`base` is None for a case of which only HEAD has a version."""
    rows: dict[str, Row] = {}
    pending: list[str] = []
    pair = 0
    while pending or not pair:
        if head_goes_first(pair):
            new, old = head.attempt(pending), base.attempt(pending) if base else {}
        else:
            old, new = base.attempt(pending) if base else {}, head.attempt(pending)
        if isinstance(old, str) or isinstance(new, str):
            status = Outcome.FAILED if isinstance(new, str) else Outcome.UNKNOWN
            reason = f"in HEAD: {new}" if isinstance(new, str) else f"in BASE: {old}"
            for name in pending or ([case] if isinstance(new, str) else new):
                row = rows.get(name, Row(name, status))
                rows[name] = replace(row, status=status, reason=reason)
            break
        if not pair:
            rows = {row.name: row for row in _first_rows(old, new, threshold)}
            pending = [name for name, row in rows.items() if not row.reason]
        for name in pending:
            rows[name] = _with_pair(rows[name], old[name], new[name])
        pending = [name for name in pending if not (rows[name].change or rows[name].reason)]
        pair += 1
    return _held_to_bounds(rows, base, head)


def _first_rows(old: Scores, new: Scores, threshold: float) -> Iterator[Row]:
    """Yields a row for each score. A row with a reason cannot be compared."""
    for name, score in {**new, **old}.items():
        row = Row(name, Outcome.UNKNOWN, "", score.unit, score.flag, threshold)
        if name not in new:
            yield replace(row, status=Outcome.FAILED, reason="HEAD does not print this score")
        elif name not in old:
            yield replace(row, reason="it is new in HEAD", is_unpaired=True)
        elif new[name].flag != score.flag or new[name].score_in(score.unit) is None:
            yield replace(row, reason="its unit or direction is not the same on both sides")
        else:
            yield row


def _with_pair(row: Row, of_base: Measurement, of_head: Measurement) -> Row:
    assert row.threshold
    old, new = of_base.score_in(row.unit), of_head.score_in(row.unit)
    if old and not new and row.flag == "H":
        return replace(row, status=Outcome.FAILED, reason="regression: its score in HEAD is 0")
    if not (old and new):
        return replace(row, reason="its score here is 0")
    base, head = (*row.base, old), (*row.head, new)
    if not (judged := judge_pairs(base, head, row.flag, row.threshold)):
        return replace(row, base=base, head=head)
    status, change = judged
    reasons = {
        Outcome.FAILED: f"regression: worse by more than {row.threshold:g}%",
        Outcome.UNKNOWN: f"{TOO_NOISY} in {len(base)} pairs",
    }
    reason = reasons.get(status, "")
    return replace(row, status=status, reason=reason, base=base, head=head, change=change)


def _held_to_bounds(rows: dict[str, Row], base: Runner | None, head: Runner) -> list[Row]:
    """HEAD's median must be within the bounds of both sides, so that it cannot widen its gate."""
    sides = [side for side in (head, base) if side and side.bounds != (None, None)]
    names = [name for name, row in rows.items() if sides and row.status is not Outcome.FAILED]
    # A score that had nothing to be paired with has been measured only once.
    while few := [name for name in names if len(head.taken[name]) < CONFIRMATIONS]:
        if isinstance(fault := head.attempt(few), str):
            for name in few:
                rows[name] = replace(rows[name], status=Outcome.FAILED, reason=f"in HEAD: {fault}")
                names.remove(name)
    for name in names:
        for side in sides:
            # Each side's bounds are in its own unit.
            unit = side.taken.get(name, head.taken[name])[0].unit
            scores = [s for each in head.taken[name] if (s := each.score_in(unit)) is not None]
            if scores and (fault := outside(side.bounds, statistics.median(scores), unit)):
                rows[name] = replace(rows[name], status=Outcome.FAILED, reason=f"in HEAD: {fault}")
    return list(rows.values())
