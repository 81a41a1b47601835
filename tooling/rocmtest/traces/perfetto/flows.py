"""Joins slices by the flow ids that their events, or flow events beside them, use."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from enum import Enum, auto
from operator import itemgetter

from rocmtest.traces.model import Flow, Slices
from rocmtest.traces.perfetto.pairing import NO_END, Pairing

__all__ = ["Role", "link_flows"]


class Role(Enum):
    """What an event does with a flow id."""

    OUT = auto()
    IN = auto()
    THROUGH = auto()
    LAST = auto()
    INTO_NEXT = auto()
    """It ends at the next slice on the event's track."""


Uses = Callable[[int], Iterable[tuple[Role, Hashable]]]


def role_of_phase(phase: str, enclosed: bool) -> Role:
    ending = Role.IN if enclosed else Role.INTO_NEXT
    return {"s": Role.OUT, "t": Role.THROUGH}.get(phase, ending)


def link_flows(slices: Slices, pairing: Pairing, uses: Uses) -> Iterator[Flow]:
    """`uses` gives the roles and ids of the event with a number. The earlier slice is first."""
    latest: dict[Hashable, int] = {}
    for _, role, flow, index in sorted(_bound(slices, pairing, uses), key=itemgetter(0)):
        if role is not Role.OUT and flow in latest:
            yield Flow(*sorted((latest[flow], index), key=slices.ts.__getitem__))
        if role in (Role.OUT, Role.THROUGH):
            latest[flow] = index
        elif role is Role.LAST:
            latest.pop(flow, None)


def _bound(
    slices: Slices, pairing: Pairing, uses: Uses
) -> Iterator[tuple[tuple[int, int], Role, Hashable, int]]:
    """Each use, with when it took place and the slice that it belongs to."""
    on_track: dict[int, list[int]] = defaultdict(list)
    for index, (begin, end) in enumerate(zip(pairing.begins, pairing.ends, strict=True)):
        on_track[slices.track[index]].append(index)
        start = slices.ts[index]
        for event, ts in ((begin, start), (end, start + slices.dur[index])):
            if event != NO_END:
                yield from (((ts, event), role, flow, index) for role, flow in uses(event))
    index_of = {begin: index for index, begin in enumerate(pairing.begins)}
    for mark in pairing.flow_marks:
        track = on_track[mark.track]
        after = bisect_left(track, mark.slices_before)
        following = track[after] if after < len(track) else None
        for role, flow in uses(mark.event):
            target = following if role is Role.INTO_NEXT else index_of.get(mark.enclosing)
            if target is not None:
                yield (mark.ts, mark.event), role, flow, target
