"""timemory and causal profiles, and their checks."""

import json

import pytest

from rocmtest.traces import (
    Expected,
    ExpectedSpeedup,
    TraceCheckError,
    TraceError,
    check_causal,
    check_timemory,
    expect,
    read_causal,
    read_timemory,
)
from traces.builders import write_causal, write_timemory


@pytest.fixture
def profile(tmp_path):
    nodes = [("|0>>> main", 0, 1), ("|00>>> |_work", 1, 3), ("|0|2>>>   |_work", 2, 4)]
    return read_timemory(write_timemory(tmp_path / "w.json", *nodes, (">>> |_a >>> b", 1, 1)))


def test_prefixes_are_split_into_thread_and_name(profile):
    found = [(row.thread, row.name) for row in profile.rows]
    assert found == [(0, "main"), (0, "work"), (2, "work"), (None, "a >>> b")]


@pytest.mark.parametrize("key", ["graph", "mpi"])
def test_a_tree_gives_rows_without_its_placeholder(tmp_path, key):
    def branch(name, laps, *children):
        node = {"hash": laps, "prefix": name, "tid": [0], "inclusive": {"entry": {"laps": laps}}}
        return {"node": node, "children": children}

    tree = branch("unknown-hash=0", 0, branch("main", 1, branch("a", 2), branch("b  ", 3)))
    (path := tmp_path / "t.json").write_text(
        json.dumps({"timemory": {"WALL": {key: [[], [tree]]}}})
    )
    found = [(r.metric, r.rank, r.name, r.depth, r.count) for r in read_timemory(path).rows]
    assert found == [("wall", 1, "main", 0, 1), ("wall", 1, "a", 1, 2), ("wall", 1, "b", 1, 3)]


def test_timemory_rows_that_hold(profile):
    expected = [*expect(["work", "main"], [3, 1], [1, 0]), Expected("work", 7), Expected("gone", 0)]
    assert "| work | 4 | 2 |" in check_timemory(profile, expected, metric="WALL_CLOCK")


@pytest.mark.parametrize(
    ("expected", "options", "message"),
    [
        ([Expected("work", 3, 2)], {}, "found 3 times at depth 1, 4 times at depth 2"),
        ([Expected("mian")], {}, "nearest: 'main'"),
        ([Expected("main", 1, 0)] * 2, {}, "no row left"),
        ([], {"metric": "trip_count"}, "expected trip_count of rank 0, found wall_clock of rank 0"),
        ([], {"rank": 1}, "of rank 1"),
    ],
)
def test_timemory_rows_that_do_not(profile, expected, options, message):
    with pytest.raises(TraceCheckError, match=message):
        check_timemory(profile, expected, **options)


def test_an_empty_or_foreign_profile_fails(tmp_path):
    with pytest.raises(TraceCheckError, match="no rows"):
        check_timemory(read_timemory(write_timemory(tmp_path / "w.json")))
    with pytest.raises(TraceError, match="not valid timemory JSON: 'timemory' is missing"):
        read_timemory(write_causal(tmp_path / "c.json"))


RUNS = [(0, 1000, 10), (0, 3000, 30), (50, 700, 10), (50, 900, 10), (25, 900, 10)]


def test_speedups_pool_durations_over_files(tmp_path):
    first = write_causal(tmp_path / "a.json", *RUNS[:3], address=0)
    second = write_causal(tmp_path / "b.json", *RUNS[3:], root="omnitrace", address=0)
    baseline, faster = read_causal(first, second).speedups()
    assert (baseline.name, baseline.speedup, baseline.stddev) == ("main.cpp:14", 0, 0)
    assert (faster.virtual_speedup, faster.speedup, faster.experiments) == (50, 20, 2)
    assert faster.stddev == pytest.approx(200**0.5)


@pytest.mark.parametrize(
    ("expected", "allow_noise", "message"),
    [
        (("slow", "round", 50, 22, 2), False, None),
        (("slow", "round", 50, 30, 2), True, None),
        (("slow", "round", 50, 30, 2), False, r"expected 30% \+/- 2 .* found 20.00%"),
        (("slow", "round", 50, 40, 2), True, "14.14 allowed for noise"),
        (("slwo", "round", 50, 20, 2), False, r"no such experiment; nearest: 'slow\(\)'"),
        (("slow", "round", 25, 10, 99), False, "too few experiments .*1 at 25%"),
    ],
)
def test_causal_expectations(tmp_path, expected, allow_noise, message):
    arguments = read_causal(write_causal(tmp_path / "c.json", *RUNS)), [ExpectedSpeedup(*expected)]
    if message is None:
        assert "| slow() | round | 50 | 20.00 |" in check_causal(
            *arguments, allow_noise=allow_noise
        )
    else:
        with pytest.raises(TraceCheckError, match=message):
            check_causal(*arguments, allow_noise=allow_noise)


def test_a_causal_profile_without_progress_fails(tmp_path):
    profile = read_causal(write_causal(tmp_path / "c.json", (0, 1000, 0)))
    with pytest.raises(TraceCheckError, match="found none"):
        check_causal(profile)
    with pytest.raises(TraceError, match="not a regular expression"):
        ExpectedSpeedup("slow(", "", 0, 0, 0).selects("slow()", "round")
