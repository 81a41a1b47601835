"""Interprets a packet's shape: applies the state it carries, and plans what its event means."""

from collections import Counter, defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.model import Track
from rocmtest.traces.perfetto.clocks import MONOTONIC, Clocks, Converter
from rocmtest.traces.perfetto.legacy import implied_track, phase_of
from rocmtest.traces.perfetto.schema import (
    BEGIN,
    COUNTER,
    END,
    INSTANT,
    NEEDS_STATE,
    STATE_CLEARED,
    text,
)
from rocmtest.traces.perfetto.steps import NO_EVENT, PASSED_OVER, PHASES, UNKNOWN_PHASE, Step
from rocmtest.traces.perfetto.tracks import Samples, Tracks

__all__ = ["Plan", "Planner"]

_STATEFUL = {"clock_snapshot", "interned", "defaults", "track", "thread", "stats", "config"}
_STATEFUL |= {"service", "state_cleared", "previous_dropped", "compressed", "zstd_compressed"}


@dataclass
class Sequence:
    """One writer's interned text and defaults. Clearing the state makes a new one."""

    valid: bool = False
    interned: dict[str, dict[int, str]] = field(default_factory=lambda: defaultdict(dict))
    defaults: Any = None
    thread: Track | None = None
    legacy_us: int = 0
    shapes: list[bytes] = field(default_factory=list)
    totals: dict[Samples, float] = field(default_factory=dict)


@dataclass(slots=True)
class Plan(Step):
    """What all packets of one shape mean. A plain one adds nothing but a timestamp to it."""

    sequence: Sequence
    convert: Converter | None
    timed: bool
    plain: bool = False
    own_time: int | None = None
    samples: Samples | None = None
    int_samples: tuple[Samples, ...] = ()
    double_samples: tuple[Samples, ...] = ()
    loss: str = ""


class Planner:
    def __init__(self, lost: Counter[str], allowance: Allowance) -> None:
        self.known: dict[bytes, Plan] = {}
        self.tracks = Tracks()
        self._lost = lost
        self._allowance = allowance
        self._clocks = Clocks(allowance)
        self._sequences: dict[int, Sequence] = {}
        self._heard_from: set[int] = set()

    def plan(self, shape: bytes, packet: Any) -> Plan:
        stateful = packet.flags & STATE_CLEARED or not _STATEFUL.isdisjoint(
            descriptor.name for descriptor, _ in packet.ListFields()
        )
        if stateful:
            self._apply_state(packet)
        self._heard_from.add(packet.sequence)
        sequence = self._sequence(packet.sequence)
        clock = packet.clock or (sequence.defaults.clock if sequence.defaults else 0)
        plan = Plan(
            sequence, self._clocks.converter(packet.sequence, clock), packet.HasField("timed")
        )
        if packet.flags & NEEDS_STATE and not sequence.valid:
            plan.convert, plan.loss = None, "packets that depend on lost interned data"
        elif packet.HasField("event"):
            self._plan_event(plan, packet.event)
            self._plan_legacy_time(plan, packet)
        if not (stateful or plan.loss) and plan.own_time is None:
            self.known[shape] = plan
            sequence.shapes.append(shape)
        return plan

    def _sequence(self, number: int) -> Sequence:
        return self._sequences.get(number) or self._sequences.setdefault(number, Sequence())

    def _forget_plans(self, sequence: Sequence) -> None:
        while sequence.shapes:
            self.known.pop(sequence.shapes.pop(), None)

    def _apply_state(self, packet: Any) -> None:
        sequence = self._sequence(packet.sequence)
        if packet.HasField("config"):  # The next rank's trace begins, and reuses the numbers.
            self._heard_from.clear()
        if packet.previous_dropped:
            if packet.sequence in self._heard_from and not packet.first_on_sequence:
                self._lost["gaps where the profiler dropped packets"] += 1
            sequence.valid = False
            self._forget_plans(sequence)
        if packet.flags & STATE_CLEARED or packet.state_cleared:
            self._forget_plans(sequence)
            sequence = self._sequences[packet.sequence] = Sequence(True, thread=sequence.thread)
        for descriptor, entries in packet.interned.ListFields():
            for entry in entries:
                sequence.interned[descriptor.name].setdefault(entry.iid, text(entry.text))
        if packet.HasField("defaults"):
            sequence.defaults = packet.defaults
            self._forget_plans(sequence)
        if packet.HasField("thread"):
            thread = packet.thread
            sequence.thread = Track(text(thread.name), thread.pid, thread.tid)
            self.tracks.add_thread(thread, sequence.thread)
            sequence.legacy_us = thread.reference_us
            self._forget_plans(sequence)
        if packet.HasField("track"):
            self.tracks.declare(packet.track)
        if packet.HasField("clock_snapshot"):
            if packet.clock_snapshot.primary not in (0, self._clocks.primary):
                self.known.clear()
            self._clocks.add_snapshot(packet.sequence, packet.clock_snapshot)

    def _plan_event(self, plan: Plan, event: Any) -> None:
        sequence = plan.sequence
        default = sequence.defaults.event if sequence.defaults else event
        track = event.track if event.HasField("track") else default.track or sequence.thread

        def interned(table: str, iid: int) -> str:
            if iid not in sequence.interned[table]:
                plan.loss = "events whose interned name or category was never defined"
            return sequence.interned[table].get(iid, "")

        samples = self.tracks.samples
        name_iid = event.name_iid or event.legacy.name_iid
        plan.name = interned("names", name_iid) if name_iid else text(event.name)
        categories = [interned("categories", iid) for iid in event.category_iids]
        if len(categories) + len(event.categories) > 1:  # Joining copies the interned text.
            self._allowance.spend(sum(map(len, categories)) // 16)
        plan.category = ",".join([*categories, *map(text, event.categories)])
        plan.int_samples = tuple(map(samples, event.int_tracks or default.int_tracks))
        plan.double_samples = tuple(map(samples, event.double_tracks or default.double_tracks))
        if plan.int_samples or plan.double_samples:
            self._allowance.spend(len(plan.int_samples) + len(plan.double_samples))
        if event.type == COUNTER:
            plan.kind, plan.samples = COUNTER, samples(event.track or default.track)
        elif event.type in (BEGIN, END, INSTANT):
            plan.kind = event.type
        else:
            track = self._plan_legacy_phase(plan, event.legacy, track or sequence.thread)
        if plan.kind not in (NO_EVENT, COUNTER):
            plan.lane = self.tracks.lane(track or 0)
        extras = plan.convert or plan.loss or plan.int_samples or plan.double_samples
        plan.plain = plan.timed and plan.kind not in (NO_EVENT, COUNTER) and not extras

    def _plan_legacy_phase(self, plan: Plan, legacy: Any, track: Hashable) -> Hashable:
        """Returns the track that the event is on."""
        phase = phase_of(legacy)
        if phase not in PHASES:
            # Perfetto makes nothing of counters here either; metadata is known by its name.
            if not (phase in PASSED_OVER or phase == "C" or (phase == "M" and plan.name)):
                plan.loss = UNKNOWN_PHASE
            return track
        plan.kind = PHASES[phase]
        plan.duration = legacy.duration_us * 1000 if phase == "X" else 0
        implied = implied_track(plan, legacy, self.tracks.describe(track))
        return self.tracks.key_of(implied) if implied else track

    def _plan_legacy_time(self, plan: Plan, packet: Any) -> None:
        event = packet.event
        if event.HasField("delta_us"):
            microseconds = plan.sequence.legacy_us = plan.sequence.legacy_us + event.delta_us
        elif event.HasField("absolute_us"):
            microseconds = event.absolute_us
        else:
            return
        convert = self._clocks.converter(packet.sequence, MONOTONIC)
        converted = convert(microseconds * 1000) if convert else None
        plan.own_time = microseconds * 1000 if converted is None else converted
        plan.plain = False
