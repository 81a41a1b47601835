"""Sorts events by time and pairs them into slices, by the rules of Perfetto's trace processor."""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import compress, count
from operator import sub
from typing import NamedTuple

from rocmtest.traces.model import STRAY_ENDS, UNFINISHED, Problem, ProblemKind, Slices
from rocmtest.traces.perfetto.schema import BEGIN, END
from rocmtest.traces.perfetto.steps import FLOW, Step, Timeline
from rocmtest.traces.perfetto.tracks import Lane

__all__ = ["Pairing"]

MAX_DEPTH = 10_000
NO_END = -1


class FlowMark(NamedTuple):
    """A flow event, and where it stands among the slices."""

    event: int
    ts: int
    track: int
    enclosing: int
    slices_before: int


class Pairing:
    """Here a slice goes by the number of the event that begins it."""

    def __init__(self, events: Timeline) -> None:
        self._events = events
        self._begins: list[int] = []
        self._depths: list[int] = []
        self._ends = [NO_END] * len(events.ts)
        # The slices that no end simply took off the top of a stack, such as instants.
        self._end_times: dict[int, int] = {}
        self.flow_marks: list[FlowMark] = []
        self._pair()
        self.begins = array("q", self._begins)
        self.ends = array("q", map(self._ends.__getitem__, self._begins))

    def _pair(self) -> None:
        times, plans, ends = self._events.ts, self._events.plans, self._ends
        add_begin, add_depth = self._begins.append, self._depths.append
        for event in sorted(range(len(times)), key=times.__getitem__):
            plan = plans[event]
            lane, kind = plan.lane, plan.kind
            stack = lane.stack
            if lane.unsettled and kind != FLOW:
                self._settle(plan, lane, times[event])
            if kind == END:
                if stack and not (plan.name or plan.category or lane.unsettled):
                    ends[stack.pop()] = event
                else:
                    self._end_matching(plan, lane, event)
                continue
            if kind == FLOW:
                place = lane.number, stack[-1] if stack else NO_END, len(self._begins)
                self.flow_marks.append(FlowMark(event, times[event], *place))
                continue
            if (depth := len(stack)) == MAX_DEPTH:
                cause = f"slices are nested more than {MAX_DEPTH:,} deep"
                raise self._events.error(event, cause)
            stack.append(event)
            add_begin(event)
            add_depth(depth)
            if kind != BEGIN:
                self._complete(lane, event, times[event] + plan.duration)

    def _complete(self, lane: Lane, event: int, end: int) -> None:
        """Ends the slice just begun, and takes it off the stack if it outlasts its parent.

        Perfetto drops such a slice, as it does PyTorch's steps. Here it is kept, but holds no
        other, so that the rest have the depths that Perfetto gives them.
        """
        self._end_times[event] = end
        stack, depth = lane.stack, len(lane.stack) - 1
        while depth and self._end_times.get(stack[depth - 1], end) < end:
            depth -= 1
        if depth == len(stack) - 1:
            lane.unsettled += 1
        else:
            self._events.allowance.spend((len(stack) - depth) // 4)
            self._depths[-1] = depth
            stack.pop()

    def _end_matching(self, plan: Step, lane: Lane, event: int) -> None:
        """An end closes the nearest open slice that has its name and category, if it gives any."""
        for depth in reversed(range(len(lane.stack))):
            begin = lane.stack[depth]
            begun = self._events.plans[begin]
            matches = plan.name in ("", begun.name) and plan.category in ("", begun.category)
            if matches and begin not in self._end_times:
                self._ends[begin] = event
                if depth == len(lane.stack) - 1:
                    lane.stack.pop()
                else:
                    self._end_times[begin] = self._events.ts[event]
                    lane.unsettled += 1
                    if not 0 <= lane.ended_early < depth:
                        lane.ended_early = depth
                    self._events.allowance.spend((len(lane.stack) - depth) // 4)
                return
        self._events.allowance.spend(len(lane.stack) // 4)
        self._events.lost[STRAY_ENDS] += 1

    def _settle(self, plan: Step, lane: Lane, now: int) -> None:
        """Takes the slices that are over by now off the stack."""
        stack, end_times = lane.stack, self._end_times
        if lane.ended_early >= 0 and (end := end_times[stack[lane.ended_early]]) < now:
            self._events.allowance.spend((len(stack) - lane.ended_early) // 4)
            for child in stack[lane.ended_early :]:
                if child not in end_times:
                    end_times[child] = end
                    lane.unsettled += 1
                    self._events.lost["slices cut short because their parent ended"] += 1
        is_instant = plan.kind not in (BEGIN, END) and plan.duration == 0
        while stack and end_times.get(stack[-1], now + 1) <= now:
            if is_instant and self._events.ts[stack[-1]] == now:
                break  # Instants at one time nest.
            stack.pop()
            lane.unsettled -= 1
        if lane.ended_early >= len(stack):
            lane.ended_early = -1

    def slices(self) -> tuple[Slices, list[Hashable]]:
        """The columns, and the tracks that their `track` column indexes."""
        time_of = self._events.ts.__getitem__
        starts = list(map(time_of, self._begins))
        durations = list(map(sub, map(time_of, self.ends), starts))
        for index in compress(count(), map(NO_END.__eq__, self.ends)):
            end = self._end_times.get(self._begins[index])
            durations[index] = UNFINISHED if end is None else end - starts[index]
        plans = list(map(self._events.plans.__getitem__, self._begins))
        slices = Slices(
            [plan.category for plan in plans],
            [plan.name for plan in plans],
            self._depths,
            array("q", starts),
            array("q", durations),
            [plan.lane.number for plan in plans],
        )
        return slices, list(self._events.lanes)

    def unfinished(self) -> Iterator[Problem]:
        lanes = self._events.lanes.values()
        left = (begin for lane in lanes for begin in lane.stack if begin not in self._end_times)
        for name, times in Counter(self._events.plans[begin].name for begin in left).items():
            yield Problem(ProblemKind.UNFINISHED, f"{name!r} never ends", times)
