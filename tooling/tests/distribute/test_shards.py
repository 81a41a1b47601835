import json
import random
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from rocmtest.distribute.shards import split
from rocmtest.model import Outcome, Result, Run
from rocmtest.model.merging import merge
from support import rocmtest


@pytest.mark.parametrize("seed", range(20))
def test_splits_are_balanced_and_ignore_order(seed):
    chance = random.Random(seed)
    seconds = {f"t{number}": chance.expovariate(1) for number in range(chance.randrange(1, 200))}
    count, tests = chance.randrange(1, 9), list(seconds)
    shard_of = split(tests, count, seconds)
    chance.shuffle(tests)
    assert split(tests, count, seconds) == shard_of
    loads = [sum(seconds[t] + 0.01 for t in tests if shard_of[t] == k + 1) for k in range(count)]
    assert max(loads) - min(loads) <= max(seconds.values()) + 0.011


def shard(number, tests, outcome=Outcome.PASSED, **changes):
    results = tuple(Result(test, outcome) for test in tests)
    return replace(Run(0, 1, {}, results, 0, shard=(number, 2), selected=("a", "b")), **changes)


@pytest.mark.parametrize(
    ("runs", "status", "fault"),
    [
        ([shard(1, "a"), shard(2, "b")], 0, ""),
        ([shard(1, "a"), shard(2, "b", Outcome.SKIPPED, exit_status=5)], 0, ""),
        ([shard(1, "a"), shard(2, "b", Outcome.FAILED, exit_status=1)], 1, ""),
        ([shard(1, "a", requires_gpu=True), shard(2, "b")], 1, "--require gpu: no test held a GPU"),
        (
            [
                shard(1, "a", requires_gpu=True),
                shard(2, "", results=(Result("b", Outcome.PASSED, used_gpu=True),)),
            ],
            0,
            "",
        ),
        ([shard(1, "ab")], 1, "shard 2/2 is missing"),
        ([shard(1, "a"), shard(2, "")], 1, "never ran: b"),
        ([shard(1, "ab"), shard(2, "b")], 1, "ran more than once: b"),
        (
            [shard(1, "a"), shard(2, "a")],
            1,
            "never ran: b"
            "ran more than once: a"
            "the shards divided the tests differently; give them all the same --durations-file",
        ),
        ([shard(1, "a"), shard(2, "b", exit_status=2)], 1, "shard 2/2 ended with status 2"),
        ([shard(1, "a"), shard(2, "b", exit_status=1)], 1, "shard 2/2 ended with status 1"),
        (
            [shard(1, "a"), shard(2, "b", shard=(2, 3))],
            1,
            "the runs were split differently: into 2 and 3",
        ),
        (
            [shard(k, t, Outcome.SKIPPED) for k, t in [(1, "a"), (2, "b")]],
            5,
            "every test was skipped, so nothing was checked",
        ),
    ],
)
def test_merging(runs, status, fault):
    merged = merge(runs)
    assert (merged.exit_status, "".join(merged.faults)) == (status, fault)
    assert sorted(result.id for result in merged.results) == ["a", "b"]


def test_shards_run_and_merge(pytester, run_suite):
    pytester.makepyfile(
        test_it="import pytest\n@pytest.mark.parametrize('_', range(7))\ndef test(_): pass"
    )
    stored = json.dumps(
        {"format": 1, "seconds": {f"test_it.py::test[{n}]": 1 + 9 * (n == 3) for n in range(7)}}
    )
    durations = pytester.makefile(".json", stored)
    run_suite("--shard=1/2", "--output-dir=1", f"--durations-file={durations}").assert_outcomes(
        passed=1, deselected=6
    )
    run_suite(
        "--shard=2/2", "--output-dir=2", f"--durations-file={durations}", "-n", "1"
    ).assert_outcomes(passed=6)
    assert durations.read_text() == stored

    assert "7 passed" in rocmtest("report", "merge", "1", "2/results.json", "-o", "all").stdout
    assert len(ElementTree.parse("all/junit.xml").findall(".//testcase")) == 7
    assert len(json.loads((pytester.path / "all/durations.json").read_text())["seconds"]) == 7

    shown = rocmtest("report", "merge", "2", "gone", "--junit-xml=short.xml", expect=1).stdout
    assert "gone" in shown and "never ran: test_it.py::test[3]" in shown
    assert ElementTree.parse("short.xml").findall(".//error")
    assert "would replace" in rocmtest("report", "merge", "1", "2", "-o", "1", expect=1).stdout


@pytest.mark.parametrize("bad_shard", [1, 2])
def test_a_failing_duplicate_counts_in_whichever_shard(bad_shard):
    """Every shard reports a module that it skipped or could not import."""

    def with_module(number, test):
        module = Result("m.py", Outcome.ERROR if number == bad_shard else Outcome.SKIPPED)
        return shard(number, "", results=(module, Result(test, Outcome.PASSED)))

    merged = merge([with_module(1, "a"), with_module(2, "b")])
    assert merged.exit_status == 1
    assert [r.outcome for r in merged.results if r.id == "m.py"] == [Outcome.ERROR]


@pytest.mark.parametrize(
    ("text", "fault"),
    [("[" * 100_000, "nested too deeply"), ("[]", "another form"), ('{"format": 2}', "has no ")],
    ids=["deep", "list", "empty"],
)
def test_a_damaged_result_is_named(tmp_path, text, fault):
    (tmp_path / "results.json").write_text(text)
    shown = rocmtest("report", "merge", "results.json", cwd=tmp_path, expect=1).stdout
    assert "results.json is" in shown and fault in shown and "Traceback" not in shown
