"""Reads Chrome's JSON, which PyTorch and rocprof v1 write, by the rules of Perfetto's own."""

from collections import Counter as Tally
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import Any

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, gc_paused, shaped_as
from rocmtest.traces.model import (
    TIME_LIMIT,
    Annotations,
    Counter,
    Problem,
    ProblemKind,
    Trace,
    Track,
    losses,
)
from rocmtest.traces.perfetto.flows import Role, link_flows, role_of_phase
from rocmtest.traces.perfetto.pairing import NO_END, Pairing
from rocmtest.traces.perfetto.schema import BEGIN, END
from rocmtest.traces.perfetto.steps import (
    ASYNC_BY_CATEGORY,
    ASYNC_BY_NAME,
    FLOW,
    PASSED_OVER,
    PHASES,
    UNKNOWN_PHASE,
    Step,
)
from rocmtest.traces.perfetto.tracks import Lane

__all__ = ["parse_chrome"]

# By `flow_in` and `flow_out`.
_DIRECTIONS = {(True, False): Role.IN, (False, True): Role.OUT, (True, True): Role.THROUGH}

_Id = int | str | None
_Event = tuple[int, Step, Any]


def parse_chrome(path: StrPath, listed: Any, allowance: Allowance) -> Trace:
    if not (isinstance(listed, list) and any(isinstance(e, dict) and "ph" in e for e in listed)):
        raise TraceError.at(path, 0, "not a profiler's JSON: it lists no event of Chrome's format")
    with shaped_as(path, "Chrome JSON"), gc_paused():
        events = _Events(path, listed, allowance)
        pairing = Pairing(events)
        slices, places = pairing.slices()

    def annotations(index: int) -> Annotations:
        numbers = (n for n in (pairing.begins[index], pairing.ends[index]) if n != NO_END)
        return {k: v for n in numbers for k, v in _arguments(events.objects[n]).items()}

    return Trace(
        str(path),
        "chrome",
        slices,
        list(map(events.describe, places)),
        [Counter.of(key[0], "", samples) for key, samples in events.samples.items()],
        (*pairing.unfinished(), *events.backwards(), *losses(events.lost)),
        annotations=annotations,
        find_flows=lambda: link_flows(slices, pairing, events.flow_uses),
    )


class _Events:
    def __init__(self, path: StrPath, listed: list[Any], allowance: Allowance) -> None:
        self.lost: Tally[str] = Tally()
        self.allowance = allowance
        self.lanes: dict[Hashable, Lane] = {}
        self.samples: dict[tuple[str, _Id, _Id], list[tuple[int, float]]] = defaultdict(list)
        self._path = path
        self._names: dict[tuple[_Id, ...], str] = {}
        self._found: list[_Event] = []
        for number, event in enumerate(listed):
            if not isinstance(event, dict):
                raise TypeError(f"event {number} is not an object")
            if event:  # rocprof v1 starts with an empty one.
                self._add(event)
        ordered = _ordered_for_ties(self._found)
        self._found.clear()
        self.ts = [ts for ts, _, _ in ordered]
        self.plans = [step for _, step, _ in ordered]
        self.objects = [event for _, _, event in ordered]

    def error(self, event: int, cause: str) -> TraceError:
        return TraceError(f"{self._path}: at {self.ts[event]} ns, {cause}")

    def _add(self, event: dict[str, Any]) -> None:
        phase, name = _text(event, "ph"), _text(event, "name")
        pid, tid = _id(event.get("pid")), _id(event.get("tid"))
        if phase == "M":
            if name in ("process_name", "thread_name") and "name" in _arguments(event):
                owner = (pid,) if name == "process_name" else (pid, tid)
                self._names[owner] = str(event["args"]["name"])
            return
        if phase not in PHASES and phase != "C":
            self.lost[UNKNOWN_PHASE] += 0 if phase in PASSED_OVER else 1
            return
        ts = _nanoseconds(event.get("ts"))
        duration = _nanoseconds(event.get("dur")) if phase == "X" else 0
        if ts is None or duration is None or not 0 <= ts < TIME_LIMIT - abs(duration):
            self.lost["events without a valid timestamp or duration"] += 1
        elif phase == "C":
            self._add_samples(event, name, pid, ts)
        else:
            category = _text(event, "cat")
            step = Step(kind=PHASES[phase], category=category, name=name, duration=duration)
            place = _place(event, step, pid, tid)
            step.lane = self.lanes.get(place) or self.lanes.setdefault(place, Lane(len(self.lanes)))
            self._found.append((ts, step, event))

    def _add_samples(self, event: dict[str, Any], name: str, pid: _Id, ts: int) -> None:
        for series, value in _arguments(event).items():
            try:
                sample = ts, float(value)
            except (TypeError, ValueError):
                self.lost["counter values without a name or a number"] += 1
            else:
                self.samples[f"{name} {series}", pid, _id(event.get("id"))].append(sample)

    def describe(self, place: Any) -> Track:
        name, pid, tid = place
        if not name:
            thread = self._names.get((pid, tid)) or (tid if isinstance(tid, str) else "")
            thread = thread or ("Thread" if tid is None else f"Thread {tid}")
            process = self._names.get((pid,)) or (pid if isinstance(pid, str) else "")
            name = f"{process} {thread}".strip()
        return Track(name, *(each if isinstance(each, int) else None for each in (pid, tid)))

    def backwards(self) -> Iterator[Problem]:
        for name, count in Tally(step.name for step in self.plans if step.duration < 0).items():
            yield Problem(ProblemKind.NEGATIVE_DURATION, f"{name!r} ends before it starts", count)

    def flow_uses(self, number: int) -> Iterator[tuple[Role, Hashable]]:
        event, step = self.objects[number], self.plans[number]
        if step.kind == FLOW:
            role = role_of_phase(event["ph"], event.get("bp") == "e")
            yield role, (_scoped_id(event), step.category, step.name)
        elif "bind_id" in event:
            direction = bool(event.get("flow_in")), bool(event.get("flow_out"))
            if direction in _DIRECTIONS:
                yield _DIRECTIONS[direction], _id(event["bind_id"])


def _ordered_for_ties(events: list[_Event]) -> list[_Event]:
    """Complete slices go first, from the longest, but after the ends of slices begun earlier."""
    contested = {(ts, step.lane.number) for ts, step, _ in events if step.duration > 0}
    ends, others = [], []
    for event in events:
        ts, step, _ = event
        if step.kind == BEGIN:
            contested.discard((ts, step.lane.number))
        if step.kind == END and (ts, step.lane.number) in contested:
            ends.append(event)
        else:
            others.append(event)
    return ends + sorted(others, key=lambda event: -max(event[1].duration, 0))


def _place(event: dict[str, Any], step: Step, pid: _Id, tid: _Id) -> tuple[str, _Id, _Id]:
    """The event's track. A thread's has no name yet."""
    phase = event["ph"]
    if phase in ASYNC_BY_CATEGORY or phase in ASYNC_BY_NAME:
        identity, owner = _scoped_id(event)
        scope = step.name if phase in ASYNC_BY_NAME else step.category
        return " ".join(filter(None, [scope, _text(event, "scope"), str(identity)])), owner, None
    if phase in "iIR" and event.get("s") == "g":
        return "Global instants", None, None
    if phase in "iIR" and event.get("s") == "p":
        return "Process instants", pid, None
    return "", pid, tid


def _scoped_id(event: dict[str, Any]) -> tuple[_Id, _Id]:
    """The id, and the process if it holds only there."""
    if not isinstance(ids := event.get("id2"), dict):
        return _id(event.get("id")), None
    if "local" in ids:
        return _id(ids["local"]), _id(event.get("pid"))
    return _id(ids.get("global")), None


def _text(event: dict[str, Any], key: str) -> str:
    value = event.get(key)
    if isinstance(value, dict | list):
        raise TypeError(f"an event's {key} is not text")
    return "" if value is None else str(value)


def _arguments(event: dict[str, Any]) -> dict[str, Any]:
    arguments = event.get("args")
    return arguments if isinstance(arguments, dict) else {}


def _id(value: Any) -> _Id:
    """rocprof v1 writes one number with quotes and without, and PyTorch has names for ids."""
    if value is None or type(value) is int:
        return value
    with suppress(ValueError):
        return int(str(value))
    return str(value)


def _nanoseconds(microseconds: Any) -> int | None:
    if type(microseconds) is int:
        return microseconds * 1000
    try:
        if isinstance(microseconds, str) and microseconds.isdecimal():
            return int(microseconds) * 1000
        # In two parts, since the product may have more digits than a float holds.
        whole, fraction = divmod(float(microseconds), 1)
        return int(whole) * 1000 + round(fraction * 1000)
    except (TypeError, ValueError):
        return None
