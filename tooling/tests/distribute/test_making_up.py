"""Shards that were lost, and fixtures that several shards need."""

import random
from dataclasses import replace

import pytest

from ctest.trees import ours, results_in, test, tree_of
from rocmtest.distribute.shards import deal
from rocmtest.engine.ordering import prerequisites
from rocmtest.model import INTERRUPTED, Attempt, Origin, Outcome, Relations, Result, Run
from rocmtest.model.judging import NO_GPU_USED
from rocmtest.model.merging import merge, mixed_origins
from support import rocmtest

_OUTCOMES = {"+": Outcome.PASSED, "-": Outcome.FAILED, "s": Outcome.SKIPPED, "!": Outcome.ERROR}


def results(text):
    """Each word is a test and how it ended, where ! is an interruption."""
    attempts = (Attempt(0, 1, "host", "main"),)
    return tuple(
        Result(name, _OUTCOMES[sign], INTERRUPTED if sign == "!" else "", attempts=attempts)
        for name, sign in text.split()
    )


def shard(number, text, status=0, **more):
    return Run(number, 1, {}, results(text), status, shard=(number, 2), selected=(*"abc",), **more)


def rerun(text, status=0, of=2, started=10, **more):
    ran = results(text)
    return Run(
        started, 1, {}, ran, status, selected=tuple(r.id for r in ran), rerun_of=(of,), **more
    )


FIRST, CUT = shard(1, "a+"), shard(2, "b!", 2, not_started=("c",))


@pytest.mark.parametrize(
    ("runs", "status", "fault"),
    [
        ([FIRST, CUT, rerun("b+ c+")], 0, ""),
        ([rerun("b+ c+", of=1), FIRST], 0, ""),
        ([FIRST, CUT, rerun("b+ c+", 1, faults=(NO_GPU_USED,))], 0, ""),
        ([FIRST, CUT, rerun("c+", of=10, started=11), rerun("b+ c!", 2)], 0, ""),
        ([FIRST, CUT, rerun("b+ c-", 1)], 1, ""),
        ([FIRST, CUT, rerun("b+")], 1, "never ran: c"),
        ([FIRST, CUT, rerun("b+ c!", 2)], 1, "shard 2/2 ended"),
        ([FIRST, CUT, rerun("b+ c+", of=99)], 1, "ran more than once: b"),
        ([FIRST, rerun("b+ c+", of=99)], 1, "shard 2/2 is missing"),
        ([FIRST, replace(CUT, faults=("GPU 0 has errors",)), rerun("b+ c+")], 1, "GPU 0 has"),
        ([FIRST, CUT, rerun("b+ c+", 1, faults=("GPU 1 has errors",))], 1, "GPU 1 has"),
        ([FIRST, shard(2, "b- c+", 1), rerun("bs", 5)], 1, ""),
        ([shard(1, "a+ f-", 1), shard(2, "b+ c+ f!", 2), rerun("fs", 5)], 1, ""),
        ([shard(1, "a+ f+"), shard(2, "f+ b+ c!", 2), rerun("f+ c+")], 0, ""),
        ([shard(1, "a+ f+"), shard(2, "f+ b+ c!", 2), rerun("f- c+", 1)], 1, ""),
    ],
)
def test_merging_with_a_rerun(runs, status, fault):
    merged = merge(runs)
    assert merged.exit_status == status
    assert fault in "".join(merged.faults) if fault else not merged.faults


def test_a_failure_that_passes_in_the_rerun_is_flaky():
    merged = merge([FIRST, shard(2, "b- c!", 2), rerun("b+ c+")])
    assert (merged.exit_status, [result.id for result in merged.results if result.flaky]) == (
        0,
        ["b"],
    )


def test_only_an_absent_shard_excuses_an_unreadable_run():
    assert merge([FIRST, rerun("b+ c+", of=1)], unread=["2 does not exist"]).exit_status == 0
    assert merge([FIRST, CUT, rerun("b+ c+")], unread=["typo does not exist"]).exit_status == 1


def test_a_rerun_of_another_build_is_a_fault():
    assert list(mixed_origins([("1", FIRST), ("again", rerun("b+", origin=Origin(build="new")))]))


def test_a_shard_that_died_or_vanished_is_made_up(tmp_path):
    # The run is the program's parent. It dies as the second test of the second shard runs.
    tests = [test(n, f"if [ -e doom.{n} ]; then kill -9 $PPID; sleep 60; fi") for n in "abcdef"]
    tree = tree_of(tmp_path / "tree", *tests)
    ours(tree, "--shard=1/2", out="1", expect=0)
    doom = tree / f"doom.{sorted(set('abcdef') - set(results_in(tmp_path / '1')))[1]}"
    doom.touch()
    ours(tree, "--shard=2/2", out="2", expect=1)
    doom.unlink()

    def merged(*runs, expect=0):
        return rocmtest("report", "merge", *runs, "-o", "all", cwd=tmp_path, expect=expect).stdout

    assert len(ours(tree, "--rerun-from=2", out="again", expect=0).results) == 2
    shown = merged("1", "2", "again")
    assert "6 passed" in shown and "Made up by a rerun: shard 2/2" in shown
    merged("1", expect=1)
    assert len(ours(tree, "--rerun-from=all", out="again", expect=0).results) == 3
    assert "6 passed" in merged("1", "again")


def test_each_shard_runs_a_fixture_that_all_tests_require(tmp_path):
    tree = tree_of(
        tmp_path / "tree",
        test("build", "touch built"),
        test("up", "mv built ready", FIXTURES_SETUP="f", DEPENDS="build"),
        test("down", "rm ready", FIXTURES_CLEANUP="f"),
        *(test(name, "test -e ready", FIXTURES_REQUIRED="f") for name in "abcd"),
    )
    for number, door in (("1", []), ("2", ["-p", "no:cacheprovider"])):
        ran = ours(tree, f"--shard={number}/2", *door, out=number, expect=0).results
        assert len(ran) == 5 and ran.keys() > {"build", "up", "down"}
    assert rocmtest("report", "merge", "1", "2", cwd=tmp_path).stdout.endswith("\n7 passed\n")
    assert len(ours(tree, "--shard=1/2", "--shared-tree", expect=0).results) == 7


@pytest.mark.parametrize("seed", range(40))
def test_every_test_runs_and_has_its_setups_in_its_shard(seed):
    chance = random.Random(seed)
    names, count, relations = [f"t{n}" for n in range(30)], chance.randint(1, 5), []
    for index, name in enumerate(names):
        earlier = "fgh"[: min(index // 2, 3)]
        requires = tuple(f for f in earlier if chance.random() < {"f": 0.9, "g": 0.3, "h": 0.1}[f])
        after = (chance.choice(names[:index]),) if index and chance.random() < 0.1 else ()
        own = Relations(name, after, ("fgh"[index // 2],) if index < 6 else (), requires)
        relations.append(own if index < 28 else Relations(name, cleans_up=("fg"[index - 28],)))
    shards = [deal(names, relations, (number + 1, count), {}) for number in range(count)]
    waits = prerequisites(relations)
    for index in range(30):
        holders = [each.own for each in shards if index in each.own]
        assert len(holders) == 1 or (holders and index in shards[0].repeated)
        if index in waits and not relations[index].cleans_up:
            assert all(waits[index].after <= own for own in holders)
        for cleanup, fixture in ((28, "f"), (29, "g")):
            if fixture in (*relations[index].requires, *relations[index].sets_up):
                assert all(cleanup in own for own in holders)
