"""Sorts events by time and pairs them into slices, by the rules of Perfetto's trace processor."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator

from rocmtest.traces.model import UNFINISHED, Problem, ProblemKind, Slices
from rocmtest.traces.perfetto.events import Events
from rocmtest.traces.perfetto.plans import Plan
from rocmtest.traces.perfetto.schema import BEGIN, END

__all__ = ["Pairing"]

MAX_DEPTH = 10_000
NO_END = -1


class Pairing:
    """For each slice, the numbers of the events that begin and end it."""

    def __init__(self, events: Events) -> None:
        self.begins = array("q")
        self.ends = array("q")
        self._depths = array("q")
        self._end_times = array("q")
        self._events = events
        self._stacks: dict[Hashable, list[int]] = defaultdict(list)
        # The tracks whose stack holds finished slices, and on some the depth of one that ended
        # before its children did.
        self._unsettled: set[Hashable] = set()
        self._ended_early: dict[Hashable, int] = {}
        self._pair()

    def _pair(self) -> None:
        times, plans = self._events.ts, self._events.plans
        stacks, unsettled, ends, end_times = (
            self._stacks,
            self._unsettled,
            self.ends,
            self._end_times,
        )
        add_begin, add_end = self.begins.append, ends.append
        add_depth, add_end_time = self._depths.append, end_times.append
        for event in sorted(range(len(times)), key=times.__getitem__):
            plan = plans[event]
            stack = stacks[plan.track]
            if unsettled and plan.track in unsettled:
                self._settle(plan, stack, times[event])
            if plan.kind == END:
                if stack and not (plan.name or plan.category):
                    index = stack.pop()
                    if not unsettled or end_times[index] == NO_END:
                        ends[index] = event
                        end_times[index] = times[event]
                        continue
                    stack.append(index)
                self._end_matching(plan, stack, event)
                continue
            if (depth := len(stack)) == MAX_DEPTH:
                cause = f"slices are nested more than {MAX_DEPTH:,} deep"
                raise self._events.packets.error(self._events.addresses[event], cause)
            stack.append(len(ends))
            add_begin(event)
            add_end(NO_END)
            add_depth(depth)
            if plan.kind == BEGIN:
                add_end_time(NO_END)
            else:
                add_end_time(times[event] + plan.duration)
                unsettled.add(plan.track)

    def _end_matching(self, plan: Plan, stack: list[int], event: int) -> None:
        """An end that gives a name or a category closes the nearest open slice that has it."""
        for depth in reversed(range(len(stack))):
            index = stack[depth]
            begin = self._events.plans[self.begins[index]]
            if self._end_times[index] != NO_END:
                continue
            if plan.name in ("", begin.name) and plan.category in ("", begin.category):
                self.ends[index] = event
                self._end_times[index] = self._events.ts[event]
                if depth == len(stack) - 1:
                    stack.pop()
                else:
                    earlier = self._ended_early.get(plan.track, depth)
                    self._ended_early[plan.track] = min(depth, earlier)
                    self._unsettled.add(plan.track)
                return
        self._events.lost["ends of slices that never began"] += 1

    def _settle(self, plan: Plan, stack: list[int], now: int) -> None:
        """Takes the slices that are over by now off the stack."""
        end_times = self._end_times
        if (depth := self._ended_early.get(plan.track)) is not None:
            if depth >= len(stack):
                del self._ended_early[plan.track]
            elif 0 <= (end := end_times[stack[depth]]) < now:
                for index in stack[depth:]:
                    if end_times[index] == NO_END:
                        end_times[index] = end
                        self._events.lost["slices cut short because their parent ended"] += 1
                del stack[depth:], self._ended_early[plan.track]
        is_instant = plan.kind not in (BEGIN, END) and plan.duration == 0
        while stack and 0 <= (end := end_times[stack[-1]]) <= now:
            if is_instant and self._events.ts[self.begins[stack[-1]]] == now:
                break  # Instants at one time nest.
            stack.pop()
        if not stack:
            self._unsettled.discard(plan.track)

    def slices(self) -> tuple[Slices, list[Hashable]]:
        """The columns, and the tracks that their `track` column indexes."""
        plans = list(map(self._events.plans.__getitem__, self.begins))
        starts = array("q", map(self._events.ts.__getitem__, self.begins))
        spans = zip(starts, self._end_times, strict=True)
        durations = array("q", (UNFINISHED if end == NO_END else end - ts for ts, end in spans))
        numbers = {track: number for number, track in enumerate(self._stacks)}
        categories, names = [plan.category for plan in plans], [plan.name for plan in plans]
        tracks = array("q", [numbers[plan.track] for plan in plans])
        return Slices(categories, names, self._depths, starts, durations, tracks), list(numbers)

    def unfinished(self) -> Iterator[Problem]:
        left = (i for stack in self._stacks.values() for i in stack if self._end_times[i] == NO_END)
        for name, count in Counter(self._events.plans[self.begins[i]].name for i in left).items():
            yield Problem(ProblemKind.UNFINISHED, f"{name!r} never ends", count)
