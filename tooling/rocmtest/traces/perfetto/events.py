"""Decodes the packets of a trace into columns of events, in file order."""

from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import DecodeError

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath
from rocmtest.traces.model import TIME_LIMIT
from rocmtest.traces.perfetto.framing import MAX_COMPRESSION_DEPTH, Packets
from rocmtest.traces.perfetto.plans import Plan, Planner
from rocmtest.traces.perfetto.schema import (
    COUNTER,
    FullPacket,
    RawTrace,
    ShapePacket,
    ShapeTrace,
    TimeTrace,
    ValueTrace,
)
from rocmtest.traces.perfetto.steps import NO_EVENT

__all__ = ["Events"]

_STEPS_PER_PLAN = 16


class Events:
    """The begins, ends and instants. Counter samples go straight to their tracks."""

    def __init__(self, path: StrPath, data: bytes, allowance: Allowance) -> None:
        self.ts: list[int] = []
        self.plans: list[Plan] = []
        self.addresses = array("q")
        self.lost: Counter[str] = Counter()
        self.allowance = allowance
        self.packets = Packets(path, data, self.lost, allowance)
        self.planner = Planner(self.lost, allowance)
        self.lanes = self.planner.tracks.lanes
        self._awaiting_stats = False
        self._has_read_buffers = False
        #: The addresses of the last packet, and of the last that a session may end with.
        self._last = self._last_closing = -1
        self._reported: Counter[str] = Counter()
        self._decode(buffer=0, depth=0)
        allowance.grant(len(data))  # For pairing the events.
        self.lost.update(self._reported)
        if self._last < 0:
            raise TraceError.at(path, 0, "not a Perfetto trace: it holds no packets")
        if self._awaiting_stats:
            cause = "truncated: the statistics that a tracing session always writes are missing"
            raise TraceError.at(path, len(data), cause)
        # A session that is read more than once writes its statistics after the first time.
        if self._has_read_buffers and self._last != self._last_closing:
            self.lost["the file ends before its tracing session does"] = 1

    def error(self, event: int, cause: str) -> TraceError:
        return self.packets.error(self.addresses[event], cause)

    def packet(self, address: int) -> Any:
        try:
            return FullPacket.FromString(self.packets.body(address))
        except DecodeError:
            cause = "damaged packet, or one nested more than 100 messages deep"
            raise self.packets.error(address, cause) from None

    def _decode(self, buffer: int, depth: int) -> None:
        for chunk, addresses in self.packets.chunks(buffer):
            self._last = addresses[-1]
            try:
                self._decode_chunk(chunk, addresses, depth)
            except DecodeError:
                for address in addresses:
                    self.packet(address)
                raise self.packets.error(addresses[0], "damaged packet length") from None

    def _decode_chunk(self, chunk: bytes, addresses: list[int], depth: int) -> None:
        known = self.planner.known.get
        add_ts, add_plan, add_address = self.ts.append, self.plans.append, self.addresses.append
        timestamps = iter(TimeTrace.FromString(chunk).packet.timestamps[:])
        values = None
        for shape, address in zip(_shapes(chunk), addresses, strict=True):
            plan = known(shape) or self._plan(shape, address, depth)
            ts: Any = next(timestamps) if plan.timed else None
            if plan.plain and ts >= 0:
                add_ts(ts)
                add_plan(plan)
                add_address(address)
            elif (ts := self._time(plan, ts)) is not None:
                if plan.samples or plan.int_samples or plan.double_samples:
                    values = values or ValueTrace.FromString(chunk).packet
                    self._add_samples(plan, ts, values[bisect_left(addresses, address)].event)
                if plan.kind != COUNTER:
                    add_ts(ts)
                    add_plan(plan)
                    add_address(address)
        if next(timestamps, None) is not None:
            raise self.packets.error(addresses[0], "damaged: a packet near here has two timestamps")

    def _plan(self, shape: bytes, address: int, depth: int) -> Plan:
        packet = ShapePacket.FromString(shape)
        self.allowance.spend(_STEPS_PER_PLAN + (len(shape) - len(packet.compressed)) // 4)
        if packet.zstd_compressed:
            cause = "packets compressed with zstd are not supported; record with deflate"
            raise self.packets.error(address, cause)
        if packet.compressed:
            if depth == MAX_COMPRESSION_DEPTH:
                cause = f"compressed packets are nested more than {depth} deep"
                raise self.packets.error(address, cause)
            last = self._last
            self._decode(self.packets.inflate(packet.compressed, address), depth + 1)
            if last != address:
                self._last = last
        self._has_read_buffers |= packet.service.buffers_read
        if packet.HasField("service") or packet.HasField("stats"):
            self._last_closing = address
        if packet.service.tracing_started:
            self._awaiting_stats = True
        if packet.HasField("config"):
            self.lost.update(self._reported)
            self._reported = Counter()
        if packet.HasField("stats"):  # Running totals, so only a session's last one counts.
            self._awaiting_stats = False
            self._reported = _reported_losses(packet.stats)
        return self.planner.plan(shape, packet)

    def _time(self, plan: Plan, timestamp: int | None) -> int | None:
        """When the packet's event took place, or None if it has none that can be kept."""
        if plan.loss:
            self.lost[plan.loss] += 1
        ts = plan.own_time
        if ts is None and timestamp is not None:
            # Even a packet without an event moves an incremental clock on.
            ts = plan.convert(timestamp) if plan.convert else timestamp
        if plan.kind == NO_EVENT:
            return None
        if ts is None:
            self.lost["events without a timestamp on a known clock"] += 1
        elif ts < 0 or not 0 <= plan.duration < TIME_LIMIT - ts:
            self.lost["events whose timestamp or duration wrapped below zero"] += 1
            return None
        return ts

    def _add_samples(self, plan: Plan, ts: int, event: Any) -> None:
        totals = plan.sequence.totals
        if plan.samples:
            plan.samples.add(ts, event.int or event.double, totals)
        if plan.int_samples or plan.double_samples:
            self.allowance.spend(len(plan.int_samples) + len(plan.double_samples))
            for samples, value in zip(plan.int_samples, event.ints, strict=False):
                samples.add(ts, value, totals)
            for samples, value in zip(plan.double_samples, event.doubles, strict=False):
                samples.add(ts, value, totals)


def _shapes(chunk: bytes) -> Sequence[bytes]:
    """Each packet without its timestamp, values and annotations."""
    trace = ShapeTrace.FromString(chunk)
    trace.DiscardUnknownFields()
    shapes: list[bytes] = RawTrace.FromString(trace.SerializeToString()).packet[:]
    return shapes


def _reported_losses(stats: Any) -> Counter[str]:
    reported: Counter[str] = Counter()
    for message in (stats, *stats.buffers):
        for descriptor, value in message.ListFields():
            if descriptor.name != "buffers":
                reported[f"{descriptor.name} in the profiler's own statistics"] += value
    return reported
