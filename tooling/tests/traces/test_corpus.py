"""Real profiler output, against what the trace processor and otf2-print made of it."""

import csv
import gzip
import json
from collections import Counter

import pytest

from rocmtest.traces import check_agreement, read_causal, read_csv, read_timemory, read_trace
from rocmtest.traces.perfetto import parse_perfetto
from rocmtest.traces.timemory import parse_timemory


def at_least(count, paths):
    found = sorted(paths)
    assert len(found) >= count
    return found


def test_perfetto_equals_the_trace_processor(corpus, subtests):
    for table in at_least(16, corpus.rglob("expected_slices.csv.gz")):
        with subtests.test(str(table.parent)), gzip.open(table, "rt", newline="") as file:
            expected = json.loads(table.with_name("expected.json").read_text())
            trace = read_trace(table.with_name(expected["file"]))
            columns = ("category", "name", "depth", "ts", "dur")
            rows = [tuple(row[column] for column in columns) for row in csv.DictReader(file)]
            assert [tuple(map(str, row[:5])) for row in trace.slices] == rows
            assert len(trace.flows) == expected["flow_count"]
            tracks = expected["counter_tracks[name,unit,samples,sum,min,max]"]
            found = sorted((c.name, c.unit, len(c.ts), sum(c.values)) for c in trace.counters)
            wanted = sorted(
                (n, u or "", count, total) for n, u, count, total, *_ in tracks if count
            )
            assert [row[:3] for row in found] == [row[:3] for row in wanted]
            assert [row[3] for row in found] == pytest.approx([row[3] for row in wanted])
            # The trace processor keeps these characters for paths into nested values.
            plain = str.maketrans(".[]", "___")
            keys = (key for index in range(len(rows)) for key in trace.annotations(index))
            counts = Counter(f"debug.{key.translate(plain)}" for key in keys)
            assert counts == dict(expected["debug_args[key,slices]"])


def test_joined_traces_are_the_sum_of_their_parts(corpus):
    paths = at_least(2, corpus.glob("traces/multi/*/*.p[fr]*"))
    parts = [read_trace(path) for path in paths]
    for order in (paths, paths[::-1]):
        joined = parse_perfetto("joined", b"".join(path.read_bytes() for path in order))
        expected = sorted(row[:5] for part in parts for row in part.slices)
        assert sorted(row[:5] for row in joined.slices) == expected
        assert len(joined.flows) == sum(len(part.flows) for part in parts)
        assert not joined.problems


def test_otf2_equals_otf2_print(corpus):
    for anchor in at_least(2, corpus.glob("traces/otf2/*/traces.otf2")):
        expected, trace = (
            json.loads(anchor.with_name("expected.json").read_text()),
            read_trace(anchor),
        )
        totals = {name: [0, 0] for name in trace.slices.name}
        for row in trace.slices:
            totals[row.name][0] += 1
            totals[row.name][1] += row.dur
        assert totals == expected["by_name[count,ticks]"]
        assert trace.ticks_per_second == expected["ticks_per_second"]
        assert sum(len(c.ts) for c in trace.counters) == 3 * expected["events"].get("METRIC", 0)


@pytest.mark.parametrize(
    ("run", "others", "counts"),
    [
        ("rocprofv3-matmult", "*_trace.csv", ["48", "681", "1", "3"]),
        ("rocprofsys-transpose", "*.db", ["2,130", "1,004", "48"]),
    ],
)
def test_the_formats_of_real_runs_agree(corpus, run, others, counts):
    folder = corpus / "traces/multi" / run
    report = check_agreement(*map(read_trace, [*folder.glob("*.p[fr]*"), *folder.glob(others)]))
    assert [line.split()[1] for line in report.splitlines() if " agree " in line] == counts


def test_every_csv_keeps_all_its_rows(corpus):
    for path in at_least(40, corpus.glob("traces/**/*.csv")):
        with path.open(newline="") as file:
            count = sum(1 for _ in csv.DictReader(file))
        table = read_csv(path)
        assert len(table) == count
        if table.kind not in ("agents", "stats"):
            trace = read_trace(path)
            assert len(trace.slices) + sum(len(counter.ts) for counter in trace.counters) == count


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("json/rocprofv3-tracelens/908_results.json.gz", {"kernel_dispatch": 43_915}),
        ("rocpd/rocprofv3-transpose/1423019_results.db", {"hip_api": 4132}),
    ],
)
def test_json_and_rocpd(corpus, name, counts):
    trace = read_trace(corpus / "traces" / name)
    assert Counter(trace.slices.category) == counts
    assert all(trace.slices.name)


def test_timemory_trees_equal_their_flat_lists(corpus):
    for run in ("run-regions", "instrument-rewrite-recursion-run"):
        path = corpus / "rocprof-sys-runs" / run / "cwd/out/wall_clock.json"
        document = json.loads(path.read_text())
        del document["timemory"]["wall_clock"]["ranks"]
        assert parse_timemory(path, document).rows == read_timemory(path).rows != []
    old = at_least(2, corpus.glob("traces/timemory/*/*.json"))
    assert [len(read_timemory(path).rows) for path in old] == [26, 27]


def test_speeding_up_the_fast_function_gains_nothing(corpus):
    speedups = read_causal(corpus / "traces/causal/omnitrace-cpu/experiments3.json").speedups()
    assert [(s.virtual_speedup, s.experiments) for s in speedups] == [
        (n, 12) for n in (0, 10, 20, 30)
    ]
    assert all(abs(s.speedup) < 3 for s in speedups)
