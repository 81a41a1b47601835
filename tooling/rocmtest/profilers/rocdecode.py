"""Validates rocprofv3's trace of a rocDecode program that decodes AMD's sample video.

Each check raises a RocmtestError that lists what is wrong.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any

from rocmtest import traces
from rocmtest.traces.files import load_json, shaped_as

__all__ = ["VIDEO", "check_csv", "check_json", "check_same_records"]

VIDEO = "AMD_driving_virtual_20-H265.265"
_CATEGORY = "rocdecode_api"
_KINDS = ("ROCDECODE_API", "ROCDECODE_API_EXT")
_OPERATIONS = 16
_POSITIVE_FIELDS = ("size", "thread_id", "start_timestamp", "end_timestamp")
_FIELDS = ("kind", "operation", "correlation_id", "args", "retval", *_POSITIVE_FIELDS)
_POSITIVE_COLUMNS = (
    "Process_Id",
    "Thread_Id",
    "Correlation_Id",
    "Start_Timestamp",
    "End_Timestamp",
)
_COLUMNS = ("Domain", "Function", *_POSITIVE_COLUMNS)
_CALLED = """CreateBitstreamReader GetBitstreamCodecType GetBitstreamBitDepth CreateVideoParser
GetBitstreamPicData GetDecoderCaps CreateDecoder DecodeFrame ParseVideoData GetVideoFrame
GetDecodeStatus DestroyBitstreamReader"""


def check_json(path: Path) -> None:
    document = load_json(path)
    with shaped_as(path, "rocprofv3 JSON"):
        processes = document["rocprofiler-sdk-tool"]
        processes = processes if isinstance(processes, list) else [processes]
        decoding = [each for each in processes if each["buffer_records"].get(_CATEGORY)]
        faults = (fault for process in decoding for fault in _process_faults(process))
        _raise_any(path, faults if decoding else [f"it has no {_CATEGORY} records"])


def _process_faults(process: Any) -> Iterator[str]:
    records, kinds = process["buffer_records"][_CATEGORY], process["strings"]["buffer_records"]
    operations = next((k["operations"] for k in kinds if k["kind"] == _KINDS[0]), ())
    if len(operations) != _OPERATIONS:
        yield f"{_KINDS[0]} lists {len(operations)} operations, not {_OPERATIONS}"
    second = (records[0].get("args") or [])[1:2]
    opened = [(each["name"], PurePosixPath(each["value"]).name) for each in second]
    if opened != [("input_file_path", VIDEO)]:
        yield f"the first call's second argument is {second}, not an input_file_path to {VIDEO}"
    for number, record in enumerate(records):
        yield from (f"record {number} {fault}" for fault in _record_faults(record, kinds))


def _record_faults(record: Any, kinds: Any) -> Iterator[str]:
    if missing := [name for name in _FIELDS if name not in record]:
        yield f"has no {', '.join(missing)}"
        return
    yield from _number_faults(record, _POSITIVE_FIELDS)
    if not record["args"]:
        yield "has no arguments"
    if not (0 <= record["kind"] < len(kinds) and kinds[record["kind"]]["kind"] in _KINDS):
        yield f"has kind {record['kind']}, which is not rocDecode's"
    if not 0 <= record["operation"] < _OPERATIONS:
        yield f"has the unknown operation {record['operation']}"


def _number_faults(record: Any, names: tuple[str, ...]) -> Iterator[str]:
    """The last two names are those of the start and the end."""
    yield from (f"has {name} {record[name]}" for name in names if not record[name] > 0)
    if not record[names[-2]] < record[names[-1]]:
        yield "does not start before it ends"


def check_csv(path: Path) -> None:
    _raise_any(path, _table_faults(traces.read_csv(path)))


def _table_faults(table: traces.Table) -> Iterator[str]:
    if missing := [name for name in _COLUMNS if name not in table.columns]:
        yield f"it has no column {', '.join(missing)}"
        return
    called = {f"rocDec{name}" for name in _CALLED.split()}
    if uncalled := sorted(called - set(table.columns["Function"])):
        yield f"it has no call of {', '.join(uncalled)}"
    for number in range(len(table)):
        row = table.row(number)
        if row["Domain"] not in _KINDS:
            yield f"row {number + 1} has the domain {row['Domain']!r}"
        yield from (f"row {number + 1} {fault}" for fault in _number_faults(row, _POSITIVE_COLUMNS))


def check_same_records(json_path: Path, other_path: Path, format: str) -> None:
    """A file of another format has each rocDecode call of the JSON, and at the same times."""
    both = traces.read_trace(json_path, "json"), traces.read_trace(other_path, format)
    for trace in both:
        traces.check_slices(trace, categories=[_CATEGORY])
    traces.check_agreement(*map(_only_rocdecode, both))


def _only_rocdecode(trace: traces.Trace) -> traces.Trace:
    slices = traces.Slices.of(each for each in trace.slices if each.category == _CATEGORY)
    return traces.Trace(trace.source, trace.format, slices, ticks_per_second=trace.ticks_per_second)


def _raise_any(path: Path, faults: Iterable[str]) -> None:
    if first := list(islice(faults, 20)):
        raise traces.TraceCheckError(f"{path}: " + "\n  ".join(first))
