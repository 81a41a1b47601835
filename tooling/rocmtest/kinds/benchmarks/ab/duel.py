"""Measures one case on both sides in turns, until each of its scores has a verdict."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from rocmtest.kinds.benchmarks.ab.paired import Change, head_goes_first, judge_pairs
from rocmtest.kinds.benchmarks.output import (
    ExecutionError,
    Measurement,
    NotApplicable,
    ResultError,
)
from rocmtest.kinds.benchmarks.verdict import TOO_NOISY
from rocmtest.model import Outcome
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
    #: In pairs.
    base: tuple[float, ...] = ()
    head: tuple[float, ...] = ()
    change: Change | None = None


def duel(suite: str, case: str, base: Measure, head: Measure, threshold: float) -> list[Row]:
    rows: dict[str, Row] = {}
    pending: list[str] = []
    pair = 0
    while pending or not pair:
        if head_goes_first(pair):
            new, old = _attempt(head, pending), _attempt(base, pending)
        else:
            old, new = _attempt(base, pending), _attempt(head, pending)
        if isinstance(old, str) or isinstance(new, str):
            status = Outcome.FAILED if isinstance(new, str) else Outcome.UNKNOWN
            reason = f"in HEAD: {new}" if isinstance(new, str) else f"in BASE: {old}"
            for name in pending or [case]:
                rows[name] = replace(
                    rows.get(name, Row(name, status)), status=status, reason=reason
                )
            break
        if not pair:
            rows = {row.name: row for row in _first_rows(old, new, threshold)}
            pending = [name for name, row in rows.items() if not row.reason]
        for name in pending:
            rows[name] = _with_pair(rows[name], old[name].score or 0, new[name].score or 0)
        pending = [name for name in pending if not (rows[name].change or rows[name].reason)]
        pair += 1
    return [replace(row, name=f"{suite}/{row.name}") for row in rows.values()]


def _attempt(measure: Measure, names: Collection[str]) -> Scores | str:
    """The scores, or why there are none."""
    try:
        return measure(names)
    except (ExecutionError, ResultError, NotApplicable, CannotStart) as error:
        return str(error)


def _first_rows(old: Scores, new: Scores, threshold: float) -> Iterator[Row]:
    """Those with a reason cannot be compared."""
    for name, score in {**new, **old}.items():
        row = Row(name, Outcome.UNKNOWN, "", score.unit, score.flag, threshold)
        if name not in new:
            yield replace(row, status=Outcome.FAILED, reason="HEAD does not print this score")
        elif name not in old:
            yield replace(row, reason="BASE does not print this score")
        elif (new[name].unit, new[name].flag) != (score.unit, score.flag):
            yield replace(row, reason="its unit or direction is not the same on both sides")
        else:
            yield row


def _with_pair(row: Row, old: float, new: float) -> Row:
    assert row.threshold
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
