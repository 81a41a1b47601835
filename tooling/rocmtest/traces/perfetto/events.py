"""Decodes the packets of a trace into columns of events, in file order."""

from array import array
from collections import Counter
from collections.abc import Sequence
from typing import Any

from google.protobuf.message import DecodeError

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath
from rocmtest.traces.model import TIME_LIMIT
from rocmtest.traces.perfetto.framing import MAX_COMPRESSION_DEPTH, Packets
from rocmtest.traces.perfetto.plans import NO_EVENT, Plan, Planner
from rocmtest.traces.perfetto.schema import (
    FullPacket,
    RawTrace,
    ShapePacket,
    ShapeTrace,
    ValueTrace,
)

__all__ = ["Events"]


class Events:
    """The begins, ends and instants. Counter samples go straight to their tracks."""

    def __init__(self, path: StrPath, data: bytes) -> None:
        self.ts = array("q")
        self.plans: list[Plan] = []
        self.addresses = array("q")
        self.lost: Counter[str] = Counter()
        self.packets = Packets(path, data, self.lost)
        self.planner = Planner(self.lost)
        self._any_packet = False
        self._awaiting_stats = False
        self._reported: Counter[str] = Counter()
        self._decode(buffer=0, depth=0)
        self.lost.update(self._reported)
        if not self._any_packet:
            raise TraceError.at(path, 0, "not a Perfetto trace: it holds no packets")
        if self._awaiting_stats:
            cause = "truncated: the statistics that a tracing session always writes are missing"
            raise TraceError.at(path, len(data), cause)

    def packet(self, address: int) -> Any:
        try:
            return FullPacket.FromString(self.packets.body(address))
        except DecodeError:
            cause = "damaged packet, or one nested more than 100 messages deep"
            raise self.packets.error(address, cause) from None

    def _decode(self, buffer: int, depth: int) -> None:
        known = self.planner.known.get
        add_ts, add_plan, add_address = self.ts.append, self.plans.append, self.addresses.append
        for chunk, addresses in self.packets.chunks(buffer):
            self._any_packet = True
            shapes, packets = self._split(chunk, addresses)
            for shape, packet, address in zip(shapes, packets, addresses, strict=True):
                plan = known(shape) or self._plan(shape, address, depth)
                if plan.plain and 0 < (ts := packet.timestamp) < TIME_LIMIT:
                    add_ts(ts)
                    add_plan(plan)
                    add_address(address)
                else:
                    self._add_unusual(plan, packet, address)

    def _split(self, chunk: bytes, addresses: list[int]) -> tuple[Sequence[bytes], Sequence[Any]]:
        try:
            shapes = ShapeTrace.FromString(chunk)
            values = ValueTrace.FromString(chunk)
        except DecodeError:
            for address in addresses:
                self.packet(address)
            raise self.packets.error(addresses[0], "damaged packet length") from None
        shapes.DiscardUnknownFields()
        return RawTrace.FromString(shapes.SerializeToString()).packet[:], values.packet[:]

    def _plan(self, shape: bytes, address: int, depth: int) -> Plan:
        packet = ShapePacket.FromString(shape)
        if packet.zstd_compressed:
            cause = "packets compressed with zstd are not supported; record with deflate"
            raise self.packets.error(address, cause)
        if packet.compressed:
            if depth == MAX_COMPRESSION_DEPTH:
                cause = f"compressed packets are nested more than {depth} deep"
                raise self.packets.error(address, cause)
            self._decode(self.packets.inflate(packet.compressed, address), depth + 1)
        if packet.service.tracing_started:
            self._awaiting_stats = True
        if packet.HasField("config"):
            self.lost.update(self._reported)
            self._reported = Counter()
        if packet.HasField("stats"):  # Running totals, so only a session's last one counts.
            self._awaiting_stats = False
            self._reported = _reported_losses(packet.stats)
        return self.planner.plan(shape, packet)

    def _add_unusual(self, plan: Plan, packet: Any, address: int) -> None:
        if plan.loss:
            self.lost[plan.loss] += 1
        ts = plan.own_time
        if ts is None and packet.HasField("timestamp"):
            # Even a packet without an event moves an incremental clock on.
            ts = plan.convert(packet.timestamp) if plan.convert else packet.timestamp
        if plan.kind == NO_EVENT:
            return
        if ts is None:
            self.lost["events without a timestamp on a known clock"] += 1
            return
        if not (0 <= ts < TIME_LIMIT and 0 <= plan.duration < TIME_LIMIT - ts):
            self.lost["events whose timestamp or duration wrapped below zero"] += 1
            return
        totals = plan.sequence.totals
        if plan.int_samples or plan.double_samples:
            for samples, value in zip(plan.int_samples, packet.event.ints, strict=False):
                samples.add(ts, value, totals)
            for samples, value in zip(plan.double_samples, packet.event.doubles, strict=False):
                samples.add(ts, value, totals)
        if plan.samples:
            event = packet.event
            plan.samples.add(ts, event.int or event.double, totals)
        else:
            self.ts.append(ts)
            self.plans.append(plan)
            self.addresses.append(address)


def _reported_losses(stats: Any) -> Counter[str]:
    reported: Counter[str] = Counter()
    for message in (stats, *stats.buffers):
        for descriptor, value in message.ListFields():
            if descriptor.name != "buffers":
                reported[f"{descriptor.name} in the profiler's own statistics"] += value
    return reported
