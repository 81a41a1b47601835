"""Dependencies, fixtures, locks, labels and GPUs of CTest tests."""

import itertools
import random
import re

import pytest

from ctest.trees import ctest_verdicts, ours, results_in, test, tree_of, verdicts
from support import is_running, rocmtest

MEET = "touch {0}.$$; until [ $(ls {0}.* | wc -l) -ge {1} ]; do sleep 0.01; done"


def span(result):
    attempts = result["attempts"]
    return attempts[0]["start"], attempts[-1]["start"] + attempts[-1]["seconds"]


def overlap(one, other):
    return span(one)[0] < span(other)[1] and span(other)[0] < span(one)[1]


@pytest.fixture
def database(tmp_path):
    """Declared backwards, so that only the relations give the right order."""
    return tree_of(
        tmp_path / "tree",
        test("drop", "rm db", FIXTURES_CLEANUP="db"),
        test("reads", "[ -f db ] && [ ! -f broken ]", FIXTURES_REQUIRED="db", LABELS="quick"),
        test("writes", "[ -f db ]", FIXTURES_REQUIRED="db"),
        test("create", "[ -d disk ] && touch db", FIXTURES_SETUP="db", FIXTURES_REQUIRED="disk"),
        test("mount", "mkdir -p disk", FIXTURES_SETUP="disk"),
        test("alone", "true"),
    )


@pytest.mark.parametrize(
    "choice",
    [["-k", "reads"], ["--label=quick"], ["test_ctest.py::reads"], ["--lf", "-n2"]],
    ids=str,
)
def test_a_test_brings_its_fixtures_along(database, choice):
    if "--lf" in choice:
        (database / "broken").touch()
        ours(database, expect=1)
        (database / "broken").unlink()
    finished = ours(database, *choice, expect=0)
    assert list(finished.results) == ["mount", "create", "reads", "drop"]
    assert ("4 passed, 2 deselected" if "::" not in choice[0] else "4 passed in") in finished.stdout


def test_stopping_early_still_cleans_up(database):
    (database / "broken").touch()
    assert list(ours(database, "-x", expect=1).results) == ["mount", "create", "reads", "drop"]


def test_reruns_come_before_what_waits_for_them(tmp_path):
    second_time = "[ -f {0} ] || {{ touch {0}; exit 1; }}"
    tree = tree_of(
        tmp_path / "tree",
        test("up", second_time.format("a") + "; touch db", FIXTURES_SETUP="db"),
        test("uses", second_time.format("b") + "; sleep 0.1; [ -f db ]", FIXTURES_REQUIRED="db"),
        test("down", "rm db", FIXTURES_CLEANUP="db"),
    )
    results = ours(tree, "-n4", "--reruns=1", expect=0).results
    assert [len(result["attempts"]) for result in results.values()] == [2, 2, 1]


def test_a_server_lives_from_its_setup_to_its_cleanup(tmp_path):
    gone = "while kill -0 $(cat {0}); do sleep 0.01; done"
    start = "{1} sleep 600 >/dev/null 2>&1 & echo $! >{0}"
    tree = tree_of(
        tmp_path / "tree",
        test("up", start.format("pid", "setsid"), FIXTURES_SETUP="s"),
        test("forgotten", start.format("other", ""), FIXTURES_SETUP="s"),
        test("leaks", start.format("leak", "setsid") + "; sleep 0.1", FIXTURES_REQUIRED="s"),
        test("uses", "kill -0 $(cat pid) $(cat other)", FIXTURES_REQUIRED="s"),
        test("leak is gone", f"until [ -s leak ]; do :; done; {gone.format('leak')}", TIMEOUT=60),
        test("down", f"kill $(cat pid); {gone.format('pid')}", FIXTURES_CLEANUP="s", TIMEOUT=60),
    )
    ours(tree, "-n4", expect=0)
    assert not is_running(int((tree / "other").read_text()))


def test_a_fixture_may_build_the_program(tmp_path):
    tree = tree_of(
        tmp_path / "tree",
        test("build", "cp /bin/true made", FIXTURES_SETUP="built"),
        "add_test(runs made)\nset_tests_properties(runs PROPERTIES FIXTURES_REQUIRED built)\n",
    )
    assert verdicts(ours(tree, expect=0).results) == {"build": "passed", "runs": "passed"}


def random_tree(folder, chance):
    tests, waits = [], {}
    for number in range(24):
        properties = {"SKIP_RETURN_CODE": 77, "LABELS": ";".join(chance.sample("abcd", 2))}
        # A fixture's setups, users and cleanups have ranges of their own, so there is no cycle.
        role = "SETUP" if number < 6 else "REQUIRED" if number < 20 else "CLEANUP"
        if chance.random() < 0.6:
            properties[f"FIXTURES_{role}"] = chance.choice("xyz")
        if number and chance.random() < 0.25:
            properties["DEPENDS"] = waits[f"t{number}"] = f"t{chance.randrange(number)}"
        if chance.random() < 0.1:
            properties["DISABLED"] = "ON"
        ending = chance.choices([0, 1, 77], [6, 1, 1])[0]
        tests.append(test(f"t{number}", f"sleep 0.01; exit {ending}", **properties))
    chance.shuffle(tests)
    return tree_of(folder, *tests), waits


@pytest.mark.parametrize("seed", range(6))
def test_selection_and_verdicts_are_ctests_whole_or_in_shards(tmp_path, seed):
    chance = random.Random(seed)
    tree, waits = random_tree(tmp_path / "tree", chance)
    flags = [[], ["-L", "a|b"], ["-L", "a", "-L", "[bc]"], ["-LE", "a"], ["-LE", "a", "-LE", "b"]]
    chosen = flags[seed % len(flags)]
    expected = ctest_verdicts(tree, "-j4", *chosen)
    own = [{"-L": "--label", "-LE": "--exclude-label"}.get(word, word) for word in chosen]
    results = ours(tree, "-n4", *own).results
    assert verdicts(results) == expected and len(expected) > 5
    for later, earlier in waits.items():
        if {later, earlier} <= results.keys():
            assert span(results[earlier])[1] <= span(results[later])[0]

    parts = [ours(tree, f"--shard={k}/2", *own, out=f"shard{k}").results for k in (1, 2)]
    for part, (later, earlier) in itertools.product(parts, waits.items()):
        assert not {later, earlier} <= results.keys() or (later in part) == (earlier in part)
    rocmtest("report", "merge", "shard1", "shard2", "-o", "all", cwd=tmp_path, expect=None)
    assert verdicts(results_in(tmp_path / "all")) == expected


def test_locks_and_processors(tmp_path):
    kinds = {"lock": {"RESOURCE_LOCK": "port"}, "serial": {"RUN_SERIAL": "ON"}, "plain": {}}
    kinds |= {"three": {"PROCESSORS": 3}, "many": {"PROCESSORS": 99}}
    tests = [test(f"{kind} {n}", "sleep 0.05", **kinds[kind]) for kind in kinds for n in range(3)]
    wide = [test(f"meets {n}", MEET.format("all", 4), TIMEOUT=100) for n in range(4)]
    results = ours(tree_of(tmp_path / "tree", *tests, *wide), "-n4", expect=0).results
    for one, other in itertools.combinations(results, 2):
        pair = {one.split()[0], other.split()[0]}
        if overlap(results[one], results[other]):
            assert pair not in ({"lock"}, {"three"}) and not pair & {"serial", "many"}


def test_resource_groups_take_leases(tmp_path):
    show = "env | grep -E '^(CTEST_RESOURCE|ROCR_VIS)' | sort; sleep 0.05"
    tests = [test(f"one {n}", show, RESOURCE_GROUPS="1,gfx942:1") for n in range(4)]
    tree = tree_of(tmp_path / "tree", *tests, test("three", show, RESOURCE_GROUPS="3,gpus:2"))

    def seen(name):
        return (tmp_path / "out" / name / "output.log").read_text().split()

    results = ours(tree, "-n4", "--gpu-pool=4,5", expect=0).results
    for one, other in itertools.combinations(results.values(), 2):
        shared = set(one["attempts"][0]["devices"]) & set(other["attempts"][0]["devices"])
        assert not (shared and overlap(one, other))
    assert set(seen("one_3")) == {
        "CTEST_RESOURCE_GROUP_COUNT=1",
        "CTEST_RESOURCE_GROUP_0=gfx942",
        "CTEST_RESOURCE_GROUP_0_GFX942=id:0,slots:1",
        f"ROCR_VISIBLE_DEVICES={results['one 3']['attempts'][0]['devices'][0]}",
    }
    ids = [line.partition("=")[2] for line in seen("three") if "_GPUS=" in line]
    assert ids == ["id:0,slots:2", "id:1,slots:2", "id:0,slots:2"]
    # With no device they run as under CTest with no resource file.
    assert set(verdicts(ours(tree, expect=0).results).values()) == {"passed"}
    assert not (tmp_path / "out/three/output.log").exists()
    ours(tree, "--require=gpu", expect=1)


def test_several_trees_keep_their_names_apart(tmp_path):
    for name, status in (("debug", 1), ("release", 0)):
        up = test("up", f"exit {status}", FIXTURES_SETUP="f")
        tree_of(tmp_path / name / "build", up, test("uses", "true", FIXTURES_REQUIRED="f"))
    trees = ("--ctest=debug/build", "--ctest", "release/build")
    shown = rocmtest("run", *trees, "-v", cwd=tmp_path, expect=1).stdout
    assert re.search(r"PASS \[.*\] release/build::uses$", shown, re.MULTILINE)
    assert re.search(r"ERROR \[.*\] debug/build::uses: ", shown)


def test_an_unknown_label_lists_the_known_ones(database):
    assert "The labels are: quick" in ours(database, "--label=quack", expect=5).stdout
    assert "has no )" in rocmtest("run", "--label=(", cwd=database, expect=4).stdout
