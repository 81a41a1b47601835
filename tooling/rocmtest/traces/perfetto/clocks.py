"""Converts timestamps to the trace's primary clock, by way of its clock snapshots."""

from bisect import bisect_right, insort
from collections import defaultdict
from collections.abc import Callable
from itertools import permutations
from operator import itemgetter
from typing import Any

from rocmtest.traces.allowance import Allowance

__all__ = ["Clocks"]

BOOTTIME = 6
MONOTONIC = 3
MAX_CLOCKS = 128
MAX_CONVERSIONS = 8
_PRIVATE_TO_A_SEQUENCE = range(64, 128)

_ClockKey = tuple[int, int]
Converter = Callable[[int], int | None]


class Clocks:
    def __init__(self, allowance: Allowance) -> None:
        self._allowance = allowance
        self.primary = BOOTTIME
        self._unit_ns: dict[_ClockKey, int] = {}
        self._running_total: dict[_ClockKey, int] = {}
        self._readings: dict[_ClockKey, dict[_ClockKey, list[tuple[int, int]]]] = defaultdict(dict)
        self._routes: dict[_ClockKey, list[list[tuple[int, int]]] | None] = {}

    def add_snapshot(self, sequence: int, snapshot: Any) -> None:
        self.primary = snapshot.primary or self.primary
        now = {}
        for clock in snapshot.clocks[:MAX_CLOCKS]:
            key = _key(sequence, clock.id)
            self._unit_ns[key] = clock.unit_ns or 1
            now[key] = clock.timestamp * self._unit_ns[key]
            if clock.incremental:
                self._running_total[key] = now[key]
                # It starts afresh, perhaps for another rank that reuses the sequence's number.
                self._readings.pop(key, None)
        self._allowance.spend(len(now) ** 2)
        for source, target in permutations(now, 2):
            insort(self._readings[source].setdefault(target, []), (now[source], now[target]))
        self._routes.clear()

    def converter(self, sequence: int, clock: int) -> Converter | None:
        """None if nothing needs converting. A converter gives None if no snapshot helps."""
        key = _key(sequence, clock)
        if clock == 0 or (clock == self.primary and self._unit_ns.get(key, 1) == 1):
            return None

        def convert(timestamp: int) -> int | None:
            time = timestamp * self._unit_ns.get(key, 1)
            if key in self._running_total:
                time = self._running_total[key] = self._running_total[key] + time
            if key not in self._routes:
                self._routes[key] = self._route(key)
            if (route := self._routes[key]) is None:
                return None
            for readings in route:
                before = bisect_right(readings, time, key=itemgetter(0))
                source, target = readings[max(before - 1, 0)]
                time += target - source
            return time

        return convert

    def _route(self, start: _ClockKey) -> list[list[tuple[int, int]]] | None:
        """The readings of each step on a shortest way to the primary clock."""
        routes: dict[_ClockKey, list[list[tuple[int, int]]]] = {start: []}
        queue = [start]
        for clock in queue:
            if (0, self.primary) in routes or len(routes[clock]) == MAX_CONVERSIONS:
                break
            self._allowance.spend(len(self._readings[clock]))
            for neighbour, readings in self._readings[clock].items():
                if neighbour not in routes and not neighbour[0]:
                    routes[neighbour] = [*routes[clock], readings]
                    queue.append(neighbour)
        return routes.get((0, self.primary))


def _key(sequence: int, clock: int) -> _ClockKey:
    return (sequence + 1 if clock in _PRIVATE_TO_A_SEQUENCE else 0), clock
