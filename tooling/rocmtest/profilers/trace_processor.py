"""Loads a Perfetto trace through Perfetto's own trace processor, onto the same model."""

import re
import tempfile
from collections import defaultdict
from pathlib import Path

from rocmtest import process
from rocmtest.profilers.errors import ProfilerError
from rocmtest.traces import Counter, Slice, Slices, Trace

__all__ = ["read_with_trace_processor"]

# The shell prints only its last statement's rows, among its log lines and without escaping quotes.
# So there is one statement, whose one column has its text in hex.
QUERY = """
SELECT 'slice ' || id || ' ' || hex(category) || ' ' || hex(name) || ' ' || depth
  || ' ' || ts || ' ' || dur AS line FROM slice
UNION ALL
SELECT 'key ' || slice.id || ' ' || hex(substr(args.flat_key, 7))
  FROM slice JOIN args USING (arg_set_id) WHERE args.flat_key GLOB 'debug.*'
UNION ALL
SELECT 'sample ' || hex(counter_track.name) || ' ' || ts || ' ' || value
  FROM counter JOIN counter_track ON counter.track_id = counter_track.id
UNION ALL
SELECT 'end of rows'
"""


def read_with_trace_processor(shell: Path, path: Path, timeout: float) -> Trace:
    """Annotations come without their values, which no check needs."""
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        query = Path(scratch, "query.sql")
        query.write_text(QUERY)
        finished = process.run(
            [shell, "-q", query, path], log=Path(scratch, "rows"), timeout=timeout
        )
        text = "".join(finished.log.blocks())
    if not finished.ok or '"end of rows"' not in text:
        ending = "did not answer the query" if finished.ok else finished.ending
        raise ProfilerError(f"the trace processor {shell} {ending} on {path}: {text[-500:]}")

    def rows(pattern: str) -> list[tuple[str, ...]]:
        return re.findall(f'"{pattern}"', text)

    slices = {
        int(number): Slice(_text(category), _text(name), int(depth), int(ts), int(dur))
        for number, category, name, depth, ts, dur in rows(
            r"slice (\d+) (\w*) (\w*) (\d+) (-?\d+) (-?\d+)"
        )
    }
    order = sorted(slices, key=lambda number: (slices[number].ts, number))
    keys: dict[int, dict[str, object]] = defaultdict(dict)
    for number, key in rows(r"key (\d+) (\w*)"):
        keys[int(number)][_text(key)] = None
    samples: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for name, ts, value in rows(r'sample (\w*) (-?\d+) ([^"]+)'):
        samples[_text(name)].append((int(ts), float(value)))
    return Trace(
        str(path),
        "perfetto",
        Slices.of(slices[number] for number in order),
        counters=[Counter.of(name, "", values) for name, values in samples.items()],
        annotations=lambda index: keys[order[index]],
    )


def _text(digits: str) -> str:
    return bytes.fromhex(digits).decode(errors="replace")
