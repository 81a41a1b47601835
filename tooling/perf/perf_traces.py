"""The trace readers beside their peers, at the stated size and at ten times that.

Every run is a process of its own, which imports, reads, and counts what it read.
"""

import math
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import traces_inputs
from measure import Figure, side_by_side

OUR_SLICES = """
from rocmtest.traces import read_trace
result = read_trace(path)
count = sum(map(bool, result.slices.name)) * (not result.problems)
"""
FULL_SCHEMA_LOOP = """
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace
result, count = Trace.FromString(open(path, "rb").read()), 0
for packet in result.packet:
    if packet.track_event.type == 1:
        count += 1
"""
OUR_DOTDICT = """
from rocprofiler_sdk.pytest_utils.dotdict import load_dotdict
result = load_dotdict(path)
count = len(result["rocprofiler-sdk-tool"].buffer_records.kernel_dispatch)
"""
JSON_LOAD = """
import json
result = json.load(open(path))
count = len(result["rocprofiler-sdk-tool"][0]["buffer_records"]["kernel_dispatch"])
"""
# New containers set off any collection that the reader put off, so that it is paid for. The peak
# comes from /proc because getrusage() carries the parent's over. Nobody pays for freeing.
_REPORT = """
[[] for _ in range(10_000)]
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(count, peak, flush=True)
os._exit(0)
"""


class _Reader:
    def __init__(self, code: str, path: Path) -> None:
        self._command = [sys.executable, "-c", f"import os; path = {str(path)!r}{code}{_REPORT}"]
        self.count = self.peak_mib = 0

    def __call__(self) -> None:
        environment = {**os.environ, "PYTHONPATH": str(Path(__file__).parents[1])}
        done = subprocess.run(self._command, stdout=subprocess.PIPE, check=True, env=environment)
        self.count, peak = map(int, done.stdout.split())
        self.peak_mib = peak // 1024


def measure(scratch: Path) -> Iterator[Figure]:
    # Never just once: in a virtual machine, the first to touch gigabytes pays extra for them.
    for scale, repeats in ((1, 5), (10, 2)):
        for topic, gib in ((_perfetto, 1.4), (_otf2, 0.2), (_json, 0.9)):
            if _available_gib() < gib * scale:
                what = f"{topic.__name__.lstrip('_')} at {scale} times the size"
                yield Figure(what, math.nan, detail=f"NOT MEASURED: needs {gib * scale:g} GiB")
                continue
            (folder := scratch / "input").mkdir()
            yield from topic(folder, scale, repeats)
            shutil.rmtree(folder)


def _available_gib() -> float:
    words = Path("/proc/meminfo").read_text().split()
    return int(words[words.index("MemAvailable:") + 1]) / 2**20


def _require_count(expected: int, *readers: _Reader) -> None:
    if any(reader.count != expected for reader in readers):
        raise RuntimeError(f"expected {expected} records, read {[r.count for r in readers]}")


def _cpu(what: str, times: list[float], at_most: float) -> Figure:
    return Figure(what, times[0] / times[1], at_most, detail="{:.2f} s and {:.2f} s".format(*times))


def _perfetto(folder: Path, scale: int, repeats: int) -> Iterator[Figure]:
    path, events = folder / "results.pftrace", scale * 1_000_000
    traces_inputs.write_perfetto(path, events)
    ours, loop = _Reader(OUR_SLICES, path), _Reader(FULL_SCHEMA_LOOP, path)
    times = side_by_side(ours, loop, repeats=repeats)
    _require_count(events // 2, ours, loop)
    what = f"Perfetto, {scale}M events, over a bare loop on the full schema"
    yield _cpu(f"{what}, CPU", times, 2)
    detail = f"{ours.peak_mib} MiB and {loop.peak_mib} MiB"
    yield Figure(f"{what}, memory", ours.peak_mib / loop.peak_mib, 1 / 3, detail=detail)


def _otf2(folder: Path, scale: int, repeats: int) -> Iterator[Figure]:
    if not shutil.which("otf2-print"):
        raise RuntimeError("otf2-print is missing; Debian has it in otf2-tools")
    path, events = folder / "results.otf2", scale * 500_000
    traces_inputs.write_otf2(path, events)
    ours = _Reader(OUR_SLICES, path)

    def otf2_print() -> None:
        quiet = subprocess.DEVNULL  # It warns of every sparse id.
        subprocess.run(["otf2-print", path], stdout=quiet, stderr=quiet, check=True)

    times = side_by_side(ours, otf2_print, repeats=repeats)
    _require_count(events // 2, ours)
    yield _cpu(f"OTF2, {events // 1000:,}k events, over otf2-print, CPU", times, 2.5)


def _json(folder: Path, scale: int, repeats: int) -> Iterator[Figure]:
    path = folder / "results.json"
    traces_inputs.write_json(path, scale * 100_000_000)
    ours, plain = _Reader(OUR_DOTDICT, path), _Reader(JSON_LOAD, path)
    times = side_by_side(ours, plain, repeats=repeats)
    _require_count(plain.count, ours)
    yield _cpu(f"JSON, {scale * 100:,} MB, to dotdict over json.load, CPU", times, 1)
