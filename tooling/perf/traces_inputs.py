"""Large inputs for perf_traces, shaped like the output of rocprofv3."""

import json
import random
import sys
from collections.abc import Iterator
from pathlib import Path

from perfetto.protos.perfetto.trace import perfetto_trace_pb2 as pb

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from traces.otf2_stand_in import write_archive

NAMES = [f"hipFunction{number}" for number in range(200)]
THREADS = 4
START = 3_270_763_858_918
_KEYS = ("begin_ns", "end_ns", "delta_ns", "tid", "kind", "operation", "corr_id")
_CALLS_PER_WRITE = 10_000


def _calls(count: int, inner: bool) -> Iterator[tuple[int, int, int, int]]:
    """Thread, function, start and end. Each inner call lies within the outer one of its number."""
    rng = random.Random(inner)
    for number in range(count):
        start = START + number * 1000 + 300 * inner + rng.randrange(100)
        length = 100 if inner else 700
        yield number % THREADS, rng.randrange(len(NAMES)), start, start + length + rng.randrange(99)


def write_perfetto(path: Path, events: int) -> None:
    """One category after the other, so not in order of time; seven annotations on each begin."""
    trace = pb.Trace()
    first = trace.packet.add(trusted_packet_sequence_id=2, sequence_flags=1)
    first.trace_packet_defaults.timestamp_clock_id = 64
    for table, texts in (
        ("event_categories", ("hip_api", "hsa_api")),
        ("event_names", NAMES),
        ("debug_annotation_names", _KEYS),
    ):
        for iid, text in enumerate(texts, start=1):
            getattr(first.interned_data, table).add(iid=iid, name=text)
    common = {"trusted_packet_sequence_id": 2, "sequence_flags": 2, "timestamp_clock_id": 6}
    common |= {"trusted_uid": 1000, "trusted_pid": 11789}
    with path.open("wb") as file:
        for inner in (True, False):
            for number, (thread, name, start, end) in enumerate(_calls(events // 4, inner)):
                track = 0x9243167321974214 + thread
                begin = trace.packet.add(timestamp=start, **common).track_event
                begin.type, begin.track_uuid, begin.name_iid = 1, track, name + 1
                begin.category_iids.append(1 + inner)
                begin.flow_ids.append(number + 1)
                values = (start, end, end - start, 11789 + thread, 5, name, number)
                for iid, value in enumerate(values, start=1):
                    begin.debug_annotations.add(name_iid=iid, uint_value=value)
                finish = trace.packet.add(timestamp=end, **common).track_event
                finish.type, finish.track_uuid = 2, track
                if number % _CALLS_PER_WRITE == 0:
                    file.write(trace.SerializeToString())
                    trace = pb.Trace()
        file.write(trace.SerializeToString())


def write_otf2(anchor: Path, events: int) -> None:
    locations: dict[str, list[tuple[int, str, str | None]]] = {}
    pairs = zip(_calls(events // 4, False), _calls(events // 4, True), strict=True)
    for (thread, outer, start, end), (_, inner, inner_start, inner_end) in pairs:
        locations.setdefault(f"Thread {thread}", []).extend(
            [
                (start, NAMES[outer], "hip_api"),
                (inner_start, NAMES[inner], "hsa_api"),
                (inner_end, NAMES[inner], None),
                (end, NAMES[outer], None),
            ]
        )
    write_archive(anchor, locations)


def write_json(path: Path, size: int) -> None:
    """Kernel dispatches, with the fields of the real ones."""
    with path.open("w") as file:
        file.write('{"rocprofiler-sdk-tool":[{"buffer_records":{"kernel_dispatch":[')
        written = 0
        for number, (thread, kernel, start, end) in enumerate(_calls(size, False)):
            info = {"size": 72, "agent_id": {"handle": 37946}, "queue_id": {"handle": thread}}
            info |= {"kernel_id": kernel, "dispatch_id": number}
            info |= {"private_segment_size": 0, "group_segment_size": 0}
            info |= {key: {"x": 512, "y": 1, "z": 1} for key in ("workgroup_size", "grid_size")}
            record = {"size": 184, "kind": 11, "operation": 2, "thread_id": 908 + thread}
            record |= {"correlation_id": {"internal": number, "external": 0}}
            record |= {"start_timestamp": start, "end_timestamp": end}
            record |= {"dispatch_info": info, "stream_id": {"handle": 0}}
            written += file.write("," * bool(number) + json.dumps(record, separators=(",", ":")))
            if written >= size:
                break
        file.write("]}}]}")
