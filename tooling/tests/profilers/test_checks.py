"""Each `assert_*` fixture passes on right output, and fails on each kind of planted fault."""

import json
import sqlite3
from contextlib import closing

import pytest

from support import write_files
from traces import builders
from traces.builders import BEGIN, COUNTER, END, event, packet

FIXTURES = """r, assert_regex, assert_perfetto, assert_rocpd, assert_timemory, assert_causal_json,
assert_file_exists, assert_file_regex, assert_profile_matches_trace,
assert_unified_memory_output"""
RUN = """
@pytest.fixture
def r(run_test):
    return run_test("sys_run", "ours", ["echo result 42"])

def spoil(path, keep):
    path.write_bytes(path.read_bytes()[:keep])
"""


@pytest.fixture
def prepared(rocm):
    """One `main` that calls `work` twice, in every format."""
    folder = rocm / "prepared"
    host = {"categories": ["host"], "debug_annotations": [{"name": "begin_ns", "int_value": 1}]}
    packets = [event(10, BEGIN, "main", **host)]
    for start in (20, 40):
        packets += [event(start, BEGIN, "work", **host), event(start + 5, END)]
    packets.append(event(90, END))
    for uuid, (name, value) in enumerate({"GPU Busy [0]": 7, "VCN Activity": 0}.items(), 5):
        packets.append(packet(track_descriptor={"uuid": uuid, "name": name, "counter": {}}))
        packets.append(event(30, COUNTER, track=uuid, counter_value=value))
    (folder / "perfetto-trace.proto").write_bytes(builders.serialize(*packets))
    loss = packet(trace_stats={"buffer_stats": [{"chunks_discarded": 5}]})
    (folder / "lossy.proto").write_bytes(builders.serialize(*packets, loss))
    (folder / "late.proto").write_bytes(builders.serialize(event(1, END), *packets))
    main, work = ("|0>>> main", 0, 1), ("|0>>> |_work", 1, 2)
    builders.write_timemory(folder / "wall_clock.json", main, work)
    builders.write_timemory(folder / "miscounted.json", main, ("|0>>> |_work", 1, 3))
    builders.write_timemory(folder / "longer.json", main, work, ("|0>>> |_untraced", 1, 1))
    builders.write_timemory(folder / "threads.json", main, work, ("|1>>> start_thread", 0, 1))
    builders.write_timemory(folder / "empty.json")
    builders.write_rocpd(folder / "rocpd.db")
    (folder / "causal").mkdir()
    runs = [(0, 1000, 10), (0, 1000, 10), (50, 700, 10), (50, 900, 10)]
    builders.write_causal(folder / "causal/experiments.json", *runs)
    builders.write_causal(folder / "causal/none.json")
    return folder


def test_patterns_by_mode_and_in_files(prepared, expect_outcomes):
    by_mode = "pass_regex=['zzz'], sys_run_pass_regex=['result'], sampling_fail_regex=['result']"
    profile = "r.output_dir / 'wall_clock.json'"
    rows = [
        (f"assert_regex(r, 'sys_run', {by_mode})", "passed"),
        (f"assert_regex(r, mode='sampling', {by_mode})", "failure", "'zzz'", "must not occur"),
        (f"assert_regex(r, 'a title', {by_mode})", "failure", "needs the run's mode"),
        ("assert_regex(r, 'sys_run', sysrun_pass_regex=['a'])", "failure", "takes no sysrun_pass"),
        (f"assert_file_regex({profile}, pass_regex=['_work'], fail_regex=['idle'])", "passed"),
        (f"assert_file_regex({profile}, fail_regex=['_work'])", "failure", "must not occur"),
        ("assert_file_regex(r.output_dir / 'no', fail_regex=['a'])", "failure", "is missing"),
        ("assert_unified_memory_output(r)", "failure", "no unified_memory*.txt was written"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


def test_counter_pairing(prepared, expect_outcomes):
    packets = []
    for uuid, (name, values) in enumerate(
        {"whole": [5, 0], "odd": [0, 5, 0], "open": [0, 5]}.items(), 5
    ):
        packets.append(packet(track_descriptor={"uuid": uuid, "name": name, "counter": {}}))
        packets += [
            event(ts, COUNTER, track=uuid, counter_value=v) for ts, v in enumerate(values, 1)
        ]
    (prepared / "perfetto-trace.proto").write_bytes(builders.serialize(*packets))
    check = "assert_perfetto(r, counter_names=[{!r}], check_counter_pairing=True)".format
    rows = [
        (check("whole"), "passed"),
        (check("odd"), "failure", "'odd' has 3 samples"),
        (check("open"), "failure", "ends at 5"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


def test_regex(prepared, expect_outcomes):
    aborted = "r = run_test('sys_run', 'ours', ['echo start; echo Exit code: 6; echo end']); "
    rows = [
        (r"assert_regex(r, pass_regex=[r'result \d+'], fail_regex=['wrong'])", "passed"),
        ("assert_regex(r, pass_regex=['result', 'result 43'])", "failure", "matches 'result 43'"),
        ("assert_regex(r, fail_regex=['4.'])", "failure", "must not occur"),
        (aborted + "assert_regex(r, pass_regex=['(?s)start.*end'])", "failure", "Exit code: 6"),
        (aborted + "assert_regex(r, pass_regex=['end'], use_abort_fail_regex=False)", "passed"),
        ("assert_regex(r, use_abort_fail_regex=False)", "failure", "nothing to look for"),
        ("assert_regex(r, pass_regex='zzz')", "failure", "must be a list"),
        ("assert_regex(r, pass_regex=['('], skip_on_fail=True)", "failure", "not a regular"),
        ("assert_regex(r, pass_regex=['zzz'], skip_on_fail=True)", "skipped", "nothing matches"),
        (
            "assert_regex(r, 'one', ['yyy'], fail_message='why'); assert_regex(r, 'two', ['zzz'])",
            *("failure", "2 of 2 checks failed: [one] ", "why: nothing matches", "[two]"),
        ),
    ]
    expect_outcomes(f"{FIXTURES}, run_test", rows, header=RUN)


def test_perfetto(prepared, expect_outcomes):
    def check(arguments, *expected):
        return f"assert_perfetto(r, {arguments})", *expected

    rows = [
        check(
            "categories=['host'], labels=['main', 'work'], counts=[1, 2], depths=[0, 1]", "passed"
        ),
        check("labels=['work'], counts=[3]", "failure", "3 times, found 2 times"),
        check("labels=['work'], counts=[2], depths=[0]", "failure", "at depth 1"),
        check("labels=['wor']", "failure", "nearest: 'work'"),
        check("labels=['main'], label_substrings=['wor'], counts=[1, 2]", "passed"),
        check("labels=['main', 'work', 'more'], counts=[1, 2, 1]", "failure", "'more' once"),
        check("labels=['main'], counts=[1, 2]", "failure", "1 labels were given"),
        check("labels=['main'], counts=[1, 2], skip_on_fail=True", "failure", "1 labels were"),
        check("file_name='lossy.proto', labels=['x'], counts=[0]", "failure", "chunks_discarded"),
        check("file_name='late.proto', labels=['work'], counts=[2]", "passed"),
        check("categories=['hip_runtime_api']", "failure", "expected category"),
        check("counter_names=['gpu busy']", "passed"),
        check("counter_names=['VCN']", "failure", "sum above 0"),
        check("counter_names=['XGMI']", "failure", "found none"),
        check("key_names=['begin_ns'], key_counts=[3]", "passed"),
        check("key_names=['begin_ns'], key_counts=[4]", "failure", "on 4 slices, found 3"),
        check("key_names=['begin_ns'], key_counts=[3, 1]", "failure", "2 key_counts"),
        check(r"pass_regex=[r'\| work \| 2 \| 1 \|'], print_output=True", "passed"),
        check("fail_regex=['work']", "failure", "must not occur"),
        check("file_name='other.proto'", "failure", "no other.proto was written"),
        ("r.perfetto_file.unlink(); assert_perfetto(r)", "failure", "no Perfetto trace"),
        ("spoil(r.perfetto_file, 0); assert_perfetto(r)", "failure", "empty"),
        ("spoil(r.perfetto_file, -3); assert_perfetto(r)", "failure", "offset"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


def test_timemory_and_its_agreement_with_the_trace(prepared, expect_outcomes):
    def check(name, arguments, *expected):
        return f"assert_timemory(r, '{name}.json', 'wall_clock', {arguments})", *expected

    agree = "assert_profile_matches_trace(r, [{!r}], file_name='{}.json')".format
    calls = "labels=['main', 'work'], counts=[1, 2], depths=[0, 1]"
    rows = [
        check("wall_clock", calls, "passed"),
        check("miscounted", calls, "failure", "found 3 times"),
        check("wall_clock", "labels=['work'], depths=[2]", "failure", "at depth 1"),
        check("empty", "", "failure", "no rows"),
        check("absent", "", "failure", "no absent.json was written"),
        ("assert_timemory(r, 'wall_clock.json', 'cpu_clock')", "failure", "expected cpu_clock"),
        (agree("host", "wall_clock"), "passed"),
        (agree("host", "miscounted"), "failure", "'work': 2 traced, 3 profiled"),
        (agree("host", "threads"), "passed"),
        (agree("host", "longer"), "failure", "'untraced': 0 traced, 1 profiled"),
        (agree("host", "empty"), "failure", "1 traced, 0 profiled"),
        (agree("user", "wall_clock"), "failure", "expected category"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


def test_causal_and_files(prepared, expect_outcomes):
    def check(words, *expected, more=""):
        arguments = f"additional_args={words.split()}{more}"
        return f"assert_causal_json(r, 'experiments.json', {arguments})", *expected

    rows = [
        check("-v slow round 50 20 1 slow round 0 0 1", "passed"),
        check("-v slow round 50 30 1", "failure", "found 20.00%"),
        check("-v slow round 50 30 1", "passed", more=", ci_mode=True"),
        check("-v slow round 50 30 1 --ci", "passed"),
        check("-n 3 -v slow round 50 20 1", "failure", "too few experiments"),
        check("-v quick round 50 20 1", "failure", "no such experiment"),
        check("-v slow round 50", "failure", "it takes --ci"),
        check("--stddev 2", "failure", "it takes --ci"),
        ("assert_causal_json(r, 'causal/none.json')", "failure", "found none"),
        ("assert_file_exists([r.perfetto_file, r.rocpd_file])", "passed"),
        ("assert_file_exists(r.output_dir / 'x', description='the log')", "failure", "log is miss"),
        ("spoil(r.rocpd_file, 0); assert_file_exists(r.rocpd_file)", "failure", "is empty"),
        ("assert_file_exists([])", "failure", "is missing"),
        ("assert_file_exists(r.get_output_file('*.none'))", "failure", "is missing"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


def test_rocpd(prepared, expect_outcomes):
    for rows in (1, 2):
        rule = {"required_tables": [{"name": "kernels", "min_rows": rows}]}
        write_files(prepared, {f"{rows}.rules": json.dumps(rule)})
    with closing(sqlite3.connect(builders.write_rocpd(prepared / "zero.sqlite"))) as db, db:
        db.execute(f"UPDATE rocpd_kernel_dispatch_{builders.GUID} SET end = start - 1")
        db.execute(f"UPDATE rocpd_region_{builders.GUID} SET end = start - 1")
    swap = "(r.output_dir / 'zero.sqlite').replace(r.rocpd_file); "
    rules = "assert_rocpd(r, rules_files=[r.output_dir / f'{{n}}.rules' for n in {}])".format
    rows = [
        ("assert_rocpd(r)", "passed"),
        (swap + "assert_rocpd(r)", "failure", "kernels of zero length", "end before they start"),
        (rules([]), "failure", "rules_files is empty"),
        ("assert_rocpd(r, rules_files=['nosuch'], skip_on_fail=True)", "failure", "nosuch"),
        (rules([1]), "passed"),
        (rules([1, 2]), "failure", "at least 2 rows"),
        (rules([1, 3]), "failure", "3.rules"),
        ("r.rocpd_file.unlink(); assert_rocpd(r)", "failure", "no ROCpd database"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)


SWITCHED = """
import pytest

@pytest.fixture(scope="module")
def env():
    return {}

@pytest.mark.rocpd("env")
@pytest.mark.disable("assert_timemory")
def test_three(run_test, env, assert_regex, assert_perfetto, assert_rocpd, assert_timemory):
    result = run_test("sys_run", "ours", env=env)
    assert_regex(result)
    assert_perfetto(result, labels=["absent"])
    assert_timemory(result, "empty.json", "wall_clock")
    assert_rocpd(result, fail_regex=["rows"])
    print("asked for ROCpd:", result.environment.get("ROCPROFSYS_USE_ROCPD"))

def test_marker_does_not_leak(env):
    assert env == {}

@pytest.mark.rocpd
@pytest.mark.disable("all")
def test_bare_marker(run_test):
    assert run_test("sys_run", "ours").environment["ROCPROFSYS_USE_ROCPD"] == "ON"
"""


def test_switched_off_checks_are_counted(prepared, outcomes, monkeypatch):
    found = outcomes(SWITCHED, "--ci-mode", "--allow-disabled", "-s")
    assert "3 of 4 checks failed" in found.pop("three")
    assert found == {"marker_does_not_leak": "passed", "bare_marker": "passed"}
    assert "asked for ROCpd: ON" in outcomes.result.stdout.str()

    monkeypatch.setenv("ROCPROFSYS_USE_ROCPD", "OFF")
    monkeypatch.setenv("ROCPROFSYS_VALIDATE_PERFETTO", "OFF")
    found = outcomes(SWITCHED, "--ci-mode", "-s")
    assert found == {"three": "passed", "marker_does_not_leak": "passed"}
    causes = ["ROCPROFSYS_VALIDATE_PERFETTO", "a disable marker*", "ROCPROFSYS_USE_ROCPD"]
    outcomes.result.stdout.fnmatch_lines(
        ["*asked for ROCpd: None", "Skipped checks*", *(f"* 1  *off by {c}" for c in causes)]
    )


def test_a_profiler_without_rocpd(prepared, rocm, expect_outcomes):
    (rocm / "settings").write_text("ROCPROFSYS_TRACE")
    expect_outcomes(FIXTURES, [("assert_rocpd(r)", "skipped", "has no ROCpd output")], header=RUN)


# Answers as the real shell does, but from tables of its own, which differ from the trace.
STAND_IN_TRACE_PROCESSOR = """#!/usr/bin/env python3
import sqlite3, sys
assert sys.argv[1] == "-q" and sys.argv[3].endswith(".proto")
db = sqlite3.connect(":memory:")
db.executescript('''
    CREATE TABLE slice AS SELECT 0 id, NULL category, 'say "é"' name, 0 depth, 5 ts, -1 dur,
        3 arg_set_id;
    CREATE TABLE args AS SELECT 3 arg_set_id, 'debug.size' flat_key;
    CREATE TABLE counter AS SELECT 1 track_id, 9 ts, 1e20 value;
    CREATE TABLE counter_track AS SELECT 1 id, 'Power' name;
''')
print("Loading trace: 0.00 MB", end="\\r", file=sys.stderr, flush=True)
print('\\n"line"', *(f'"{row[0]}"' for row in db.execute(open(sys.argv[2]).read())), sep="\\n")
"""


@pytest.mark.parametrize("name", ["PROCESSOR_SHELL", "PROCESSOR_PATH", "PROC_SHELL"])
def test_a_named_trace_processor_is_used(name, prepared, tmp_path, monkeypatch, expect_outcomes):
    write_files(tmp_path, {"shell": STAND_IN_TRACE_PROCESSOR})
    monkeypatch.setenv(f"ROCPROFSYS_TRACE_{name}", str(tmp_path / "shell"))
    its_own = """labels=['say "é"'], counts=[1], counter_names=['power'], key_names=['size']"""
    rows = [
        (f"assert_perfetto(r, {its_own})", "passed"),
        ("assert_perfetto(r, labels=['main'])", "failure", "found none"),
        ("assert_perfetto(r, trace_processor_path='/bin/true')", "failure", "did not answer"),
        ("assert_perfetto(r, trace_processor_path='/bin/false')", "failure", "exited with 1"),
        ("assert_perfetto(r, trace_processor_path='/absent')", "failure", "cannot start"),
    ]
    expect_outcomes(FIXTURES, rows, header=RUN)
