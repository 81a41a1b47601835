"""Finds a resource with enough room for each of a test's requests."""

from collections import Counter
from collections.abc import Mapping, Sequence

#: The search may take exponential time. Real tests have a few sizes, and need no step back.
_MOST_STEPS_BACK = 2000


def pack(sizes: Sequence[int], room: Mapping[str, int]) -> list[str] | None:
    """Returns a key of `room` for each size, or None if the sizes do not fit.

    As in CTest, the largest size goes first, to the resource with the most room. Among equals the
    first is taken.
    """
    if not _may_fit(sizes, room):
        return None
    order = sorted(range(len(sizes)), key=lambda index: -sizes[index])
    left, steps_back = dict(room), 0
    chosen: list[str] = []
    #: For each size up to the current one, these are the resources still to try. The best comes
    #: last.
    untried: list[list[str]] = []
    while len(chosen) < len(sizes):
        size = sizes[order[len(chosen)]]
        if len(untried) == len(chosen):
            by_room = {free: name for name, free in reversed(left.items()) if free >= size}
            untried.append([by_room[free] for free in sorted(by_room)])
        if untried[-1]:
            chosen.append(untried[-1].pop())
            left[chosen[-1]] -= size
        elif chosen and steps_back < _MOST_STEPS_BACK:
            untried.pop()
            name, steps_back = chosen.pop(), steps_back + 1
            left[name] += sizes[order[len(chosen)]]
        else:
            return None
    return [name for _, name in sorted(zip(order, chosen, strict=True))]


def _may_fit(sizes: Sequence[int], room: Mapping[str, int]) -> bool:
    """Quickly rules out sizes that cannot fit. If all sizes are equal, the answer is exact."""
    as_large = 0
    for size, count in sorted(Counter(sizes).items(), reverse=True):
        as_large += count
        if size and sum(free // size for free in room.values()) < as_large:
            return False
    return sum(sizes) <= sum(room.values())
