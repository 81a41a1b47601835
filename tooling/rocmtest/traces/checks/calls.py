"""Checks names, counts and depths: the slices of a trace, and the rows of a timemory profile."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rocmtest.traces.checks.verdict import near, table, verdict
from rocmtest.traces.errors import BadRequest
from rocmtest.traces.model import Trace
from rocmtest.traces.timemory import Profile

__all__ = ["Expected", "check_slices", "check_timemory", "expect"]

_HEADER = ("label", "count", "depth")


@dataclass(frozen=True)
class Expected:
    """Without a count, one or more will do; 0 demands absence. Without a depth, all are summed."""

    name: str
    count: int | None = None
    depth: int | None = None
    category: str | None = None
    substring: bool = False

    def __str__(self) -> str:
        times = "at least once" if self.count is None else _times(self.count)
        depth = "" if self.depth is None else f" at depth {self.depth}"
        category = "" if self.category is None else f" in {self.category}"
        name = f"a name containing {self.name!r}" if self.substring else repr(self.name)
        return f"{name} {times}{depth}{category}"


class _Row(NamedTuple):
    name: str
    calls: int
    depth: int


def expect(
    labels: Sequence[str],
    counts: Sequence[int] | None = None,
    depths: Sequence[int] | None = None,
    *,
    substring: bool = False,
) -> list[Expected]:
    """Expectations from the parallel lists that rocprofiler-systems' tests give."""
    if isinstance(labels, str):
        raise BadRequest(f"labels must be a list, such as [{labels!r}]")
    for what, values in (("counts", counts), ("depths", depths)):
        if values and len(values) != len(labels):
            raise BadRequest(f"{len(labels)} labels were given, but {len(values)} {what}")
    return [
        Expected(
            label, counts[i] if counts else None, depths[i] if depths else None, None, substring
        )
        for i, label in enumerate(labels)
    ]


def check_slices(
    trace: Trace, expected: Iterable[Expected] = (), *, categories: Iterable[str] = ()
) -> str:
    """The trace has slices, each of `categories` exists, and within them each expectation holds."""
    slices, expected = trace.slices, list(expected)
    categories = [categories] if isinstance(categories, str) else list(categories)
    tally = Counter(zip(slices.category, slices.name, slices.depth, strict=True))
    present = list(dict.fromkeys(category for category, _, _ in tally))

    def rows(within: Sequence[str]) -> list[_Row]:
        counts: dict[str, Counter[int]] = {}
        for (category, name, depth), count in tally.items():
            if not within or category in within:
                counts.setdefault(name, Counter())[depth] += count
        return [_Row(name, n, depth) for name in counts for depth, n in counts[name].items()]

    failures = [] if tally else ["expected slices, found none at all"]
    own_categories = dict.fromkeys(each.category for each in expected)
    for category in dict.fromkeys([*categories, *own_categories]):
        if tally and category is not None and category not in present:
            found = ", ".join(map(repr, present))
            failures.append(
                f"expected category {category!r}, found {found}{near(category, present)}"
            )
    for own in own_categories:
        group = [each for each in expected if each.category == own]
        for each, found in _unmet(group, rows(categories if own is None else [own])):
            others = {category for category, name, _ in tally if _matches(each, name)}
            others -= set(categories or present) if own is None else {own}
            elsewhere = f"; it also occurs in {', '.join(sorted(others))}" if others else ""
            failures.append(f"expected {each}, found {found}{elsewhere}")
    return verdict(trace.source, failures, table([_HEADER, *rows(categories)]) if tally else "")


def check_timemory(
    profile: Profile, expected: Iterable[Expected] = (), *, metric: str | None = None, rank: int = 0
) -> str:
    """The rank has rows of the metric, and each expectation holds."""
    metrics = list(dict.fromkeys(row.metric for row in profile.rows))
    if metric is None and len(metrics) > 1:
        raise BadRequest(f"{profile.source}: name one of its metrics: {', '.join(metrics)}")
    chosen = (row for row in profile.rows if metric is None or row.metric == metric.lower())
    rows = [_Row(row.name, row.count, row.depth) for row in chosen if row.rank == rank]
    if not rows:
        held = dict.fromkeys(f"{row.metric} of rank {row.rank}" for row in profile.rows)
        failure = (
            f"expected {metric or 'rows'} of rank {rank}, found {', '.join(held) or 'no rows'}"
        )
        return verdict(profile.source, [failure], "")
    expected = list(expected)
    if any(each.category is not None for each in expected):
        raise BadRequest(f"{profile.source}: the rows of a timemory profile have no category")
    failures = [f"expected {each}, found {found}" for each, found in _unmet(expected, rows)]
    return verdict(profile.source, failures, table([_HEADER, *rows]))


def _matches(expected: Expected, name: str) -> bool:
    return expected.name in name if expected.substring else expected.name == name


def _times(count: int) -> str:
    return "once" if count == 1 else f"{count} times"


def _unmet(expected: list[Expected], rows: list[_Row]) -> Iterator[tuple[Expected, str]]:
    """Each expectation that fails, with what was found in its place.

    One with a depth needs a row of its own, so listing it twice takes two rows.
    """
    named = [[i for i, row in enumerate(rows) if _matches(each, row.name)] for each in expected]
    fitting = [
        [i for i in indices if rows[i].depth == each.depth and each.count in (None, rows[i].calls)]
        for each, indices in zip(expected, named, strict=True)
    ]
    owners: dict[int, int] = {}

    def claim(number: int, tried: set[int]) -> bool:
        """Takes a free row, or one whose owner can move to another."""
        for row in sorted(fitting[number], key=owners.__contains__):
            if row not in tried:
                tried.add(row)
                if row not in owners or claim(owners[row], tried):
                    owners[row] = number
                    return True
        return False

    for number, each in enumerate(expected):
        found = [rows[i] for i in named[number]]
        if each.depth is None or each.count == 0:
            total = sum(row.calls for row in found if each.depth in (None, row.depth))
            met = total > 0 if each.count is None else total == each.count
        else:
            met = claim(number, set())
        if not met:
            yield each, _describe(each, found, rows, taken=bool(fitting[number]))


def _describe(expected: Expected, found: list[_Row], rows: list[_Row], taken: bool) -> str:
    if not found:
        return "none" + near(expected.name, (row.name for row in rows))
    if taken:
        return "no row left for it, since earlier expectations took all that fit"
    label = "{!r} " if expected.substring else ""
    return ", ".join(
        f"{label.format(name)}{_times(n)} at depth {depth}" for name, n, depth in found
    )
