"""What `failing`, `flaky`, `slower`, `matrix` and `show` make of known stories."""

import json

import pytest

from history_of_tests.simulated import breaking, flaking, shares_listed, timed
from history_of_tests.stories import GFX90A, answer, listed, night, tell
from rocmtest.history.nights.adding import add
from rocmtest.history.nights.night import Place
from rocmtest.history.nights.store import open_store

STEADY = [1.0, 1.02, 0.99, 1.01, 0.98] * 4


def store(folder, *nights):
    with open_store(folder, write=True) as opened:
        for each in nights:
            add(opened, each)


def ends(test):
    return tuple(test[end] and test[end]["commit"] for end in ("last_good", "first_bad"))


def test_failing_gives_the_last_good_and_the_first_bad_commit(results):
    stories = {"broke": "ppffff", "gaps": "ps fse", "born": "  ffff", "known": "pfxxxf"}
    tell(results, stories | {"mended": "pfffpp", "off": "pfffss", "excused": "ppffqq"})
    found = listed(results, "failing")
    assert {name: (*ends(test), test["runs"]) for name, test in found.items()} == {
        "broke": ("c1", "c2", 4),
        "gaps": ("c0", "c3", 2),
        "born": (None, "c2", 4),
        "known": ("c0", "c1", 2),
    }
    assert found["broke"]["message"] == "wrong on night 5"


def test_a_failure_is_followed_back_beyond_the_window(results):
    tell(results, {"old": "pp" + "f" * 30})
    found = listed(results, "failing", last=3)["old"]
    assert (*ends(found), found["runs"]) == ("c1", "c2", 30)


def test_nights_may_be_added_in_any_order(results):
    store(results, *(night(n, {"a": "ppfff"[n]}) for n in (4, 0, 3, 1, 2)))
    assert ends(listed(results, "failing")["a"]) == ("c1", "c2")


@pytest.mark.parametrize(
    ("later", "deselected", "is_listed"),
    [("ppppp ", 0, False), ("p     ", 0, True), ("ppppp ", 1, True), ("ppppp.", 0, True)],
    ids=["removed", "a small run", "deselected", "never started"],
)
def test_a_failure_stays_until_a_run_shows_that_the_test_is_gone(
    results, later, deselected, is_listed
):
    first, second = (dict(zip("abcdef", states, strict=True)) for states in ("pppppf", later))
    store(results, night(0, first), night(1, second, deselected=deselected))
    assert list(listed(results, "failing")) == (["f"] if is_listed else [])


def test_an_error_in_collection_ends_when_the_tests_are_collected(results):
    tell(results, {"test_a.py": " e ", "test_a.py::one": "p p"})
    assert not listed(results, "failing")


def test_quick_runs_do_not_push_the_nightly_ones_out(results):
    full = dict.fromkeys(map(str, range(50)), "p")
    nightly = [night(4 * n, full | {"rare": "pfppfp"[n]}) for n in range(6)]
    store(results, *nightly, *(night(n, {"0": "p"}) for n in range(24) if n % 4))
    assert listed(results, "flaky", last=6)["rare"]["runs"] == 6


@pytest.mark.parametrize(
    ("story", "kind"),
    [
        ("pppfppppfppp", "flaky"),
        ("pppfppfpppppf", "flaky"),
        ("pfpfpfpfpfpf", "flaky"),
        ("ffpffffpffpf", "flaky"),
        ("ppppprpppppp", "flaky"),
        ("pppppppppppm", "flaky"),
        ("pqppppqppspq", "flaky"),
        ("ppppffffffff", "failing"),
        ("pppppppppppf", "failing"),
        ("ppppfpffffff", "failing"),
        ("pfpppfpppp" + "f" * 8, "failing"),
        ("pppppfpppppp", None),
        ("ppfffppffffp", None),
        ("ffffffpppppp", None),
        ("pxpxpspspxpp", None),
        ("pfpfpf" + "p" * 30, None),
    ],
)
def test_a_test_is_flaky_or_failing_and_never_both(results, story, kind):
    tell(results, {"a": story})
    found = [question for question in ("flaky", "failing") if listed(results, question)]
    assert found == ([kind] if kind else [])


def test_at_one_commit_a_lone_failure_is_chance_and_a_streak_is_not(results):
    tell(results, {"lone": "ppfppp", "driver": "pfffpp", "broke": "pppfff"}, commit="same")
    assert list(listed(results, "flaky")) == ["lone"]


@pytest.mark.parametrize(("hit", "spared"), [(30, 300), (4, 0)])
def test_nights_of_a_sick_machine_make_no_test_flaky(results, hit, spared):
    stories = {f"hit{n}": "ppfpppfppppp" for n in range(hit)}
    stories |= {f"spared{n}": "p" * 12 for n in range(spared)}
    tell(results, stories | {"flaky": "ppppfpppfpfp"})
    assert list(listed(results, "flaky")) == ["flaky"]


@pytest.mark.parametrize(("spared", "is_flaky"), [(10, True), (300, True), (5, False)])
def test_a_group_that_keeps_failing_together_is_flaky(results, spared, is_flaky):
    group = {f"group{n}": "ppfpppfppfpppfpp" for n in range(10)}
    # The machine was sick on two nights, and those must still make no other test flaky.
    others = {f"spared{n}": "ppppfppppppfpppp" for n in range(spared)}
    tell(results, group | others if is_flaky else group | dict.fromkeys(others, "p" * 16))
    assert listed(results, "flaky").keys() == (group.keys() if is_flaky else set())


@pytest.mark.parametrize("before", [[], STEADY], ids=["at once", "after steady nights"])
@pytest.mark.parametrize(
    "creep", [[1.0, 1.27, 1.61, 2.05, 2.6], [1.0, 1.4, 1.8, 2.2, 2.6], [1.0, 1.2, 1.5, 1.9, 2.6]]
)
def test_a_creep_over_five_nights_is_found(results, before, creep):
    tell(results, {"a": [*before, *creep]})
    found = listed(results, "slower")["a"]
    assert (found["kind"], found["now"]) == ("drift", 2.6)
    assert found["before"] == pytest.approx(1.0, abs=0.02)
    assert found["since"]["commit"] == f"c{len(before) + 1}"


def test_a_step_is_found_at_its_commit_and_nothing_else_is_listed(results):
    stories = {
        "step": [*STEADY, 2.0, 2.02, 1.98, 2.0],
        "one slow night": [*STEADY, 1, 1, 1, 5.0],
        "recovered": [*STEADY, 3, 3, 3, 1.0],
        "quicker": [*STEADY, 0.3, 0.3, 0.3, 0.3],
        "too short to matter": [s / 100 for s in (*STEADY, 5, 5, 5, 5)],
        "two kinds of machine": [1, 2, 2, 1, 1, 2, 1, 2, 2, 2, 1, 1] + [1, 2, 1] * 3 + [2] * 3,
        "timed out": [*STEADY, "f", "f", "f", "f"],
    }
    tell(results, stories)
    ((name, found),) = listed(results, "slower").items()
    assert (name, found["kind"], found["since"]["commit"]) == ("step", "step", "c20")


def test_what_slows_all_tests_is_said_once(results, history):
    stories = {f"t{n}": [s * (n + 1) for s in (*STEADY, 1.5, 1.5, 1.5, 1.5)] for n in range(40)}
    tell(results, stories | {"worse": [*STEADY, 4, 4, 4, 4]})
    found = answer(results, "slower")
    assert [(t["name"], round(t["before"]), t["now"]) for t in found["tests"]] == [("worse", 1, 4)]
    assert [each["ratio"] for each in found["most_tests"]] == [1.5]
    assert "1.5 times" in history("slower")


def test_on_simulated_tests_the_findings_are_right(tmp_path):
    kinds = {"flaky": flaking(0.2), "broken": breaking(1, 99, 99), "mended": breaking(1, 1, 9)}
    found = shares_listed(tmp_path / "a", "flaky", kinds, 60, 200)
    assert found["flaky"] > 0.95 and found["broken"] == found["mended"] == 0
    kinds = {"noisy": timed(0.3), "spiky": timed(0.1, 0.05), "creeping": timed(growth=2.6, over=5)}
    found = shares_listed(tmp_path / "b", "slower", kinds, 40, 200, crowd=600, weather=0.1)
    assert found == {"noisy": 0, "spiky": 0, "creeping": 1}


@pytest.fixture
def three_places(results):
    tell(results, {"a": "pppppp", "b": "ffffff", "c": "pppppp", "d": "pppppp", "own": "ffffff"})
    tell(results, {"a": "pppfff", "b": "ffffff", "c": "pppppp", "d": "pfppfp"}, place=GFX90A)
    tell(results, {"a": "s", "c": "p"}, place=Place("gfx1100", "windows"))


def test_the_matrix_has_only_the_tests_that_differ(three_places, results, history):
    found = {name: list(t["outcomes"].values()) for name, t in listed(results, "matrix").items()}
    assert found == {"a": ["skipped", "failing", "passed"], "d": [None, "flaky", "passed"]}
    assert [line.split() for line in history("matrix", "--os=linux").splitlines()] == [
        ["test", "gfx90a/linux", "gfx942/linux"],
        ["a", "failing", "passed"],
        ["d", "flaky", "passed"],
    ]


def test_answers_are_by_place_and_can_be_narrowed(three_places, history):
    def failing(*words):
        tests = json.loads(history("failing", "--json", *words))["tests"]
        return {f"{test['name']} {test['arch']}" for test in tests}

    assert (
        failing() == failing("--arch=gfx9X") == {"a gfx90a", "b gfx90a", "b gfx942", "own gfx942"}
    )
    assert failing("--arch=GFX942") == {"b gfx942", "own gfx942"}
    assert failing("--os=windows") == set()
    assert "gfx942/linux" in history("failing", "--arch=gfx924", expect=1)
    assert "nope" in history("failing", "--branch=nope", expect=1)


def test_show_finds_a_test_as_people_name_it(results, history):
    tell(results, {"std::vector<int>": "pf", "std::vector<int> big": "pp", "x[1]": "sp"})
    for typed in ("std::vector<int>", "test_ctest.py::std%3A%3Avector<int>", "std*>"):
        (found,) = json.loads(history("show", typed, "--json"))["tests"]
        assert [result["outcome"] for result in found["results"]] == ["failed", "passed"]
    assert "skipped" in history("show", "x[1]") and "failed" not in history("show", "big")
    assert "std::vector<int> big" in history("show", "vector", expect=1)
    assert "nope" in history("show", "nope", expect=1)


def test_show_has_a_test_that_was_removed_long_ago(results):
    tell(results, {"gone": "pf" + " " * 20, "kept": "p" * 22})
    (found,) = answer(results, "show", name="gone", last=2)["tests"]
    assert (found["standing"], len(found["results"])) == ("no longer run", 2)


@pytest.mark.parametrize("question", ["failing", "flaky", "slower", "matrix"])
def test_an_empty_history_says_how_to_start_and_is_not_created(question, history, results):
    assert "history add" in history(question)
    assert json.loads(history(question, "--json"))["tests"] == [] and not results.exists()
