"""Filters select as GoogleTest's do, and ours select just the cases that we mean."""

import random

import pytest

from gtest.running import run_cases
from rocmtest.kinds.gtest.filters import Names, selector
from support import run

CASES = "A.One=pass A.Two=pass B.One=pass B.Slow=pass"


def test_random_filters_select_what_googletest_does(scripted):
    names, rng = ["A.x", "A.xy", "B.x", "B.[x]", "AB.y"], random.Random(15)
    for _ in range(150):
        text = "".join(rng.choices([*"**?::-.xy[]AB", *names], k=rng.randint(0, 5)))
        env = {"CASES": " ".join(f"{name}=say" for name in names)}
        said = run(scripted, f"--gtest_filter={text}", env=env).stdout
        assert [n for n in names if f"said by {n}\n" in said] == list(filter(selector(text), names))


@pytest.mark.parametrize(
    "words", [("--gtest-filter", "-*.Slow:A.T*"), ("--gtest-arg=--gtest_filter=*.One",)]
)
def test_either_way_of_giving_one(scripted, tmp_path, words):
    finished = run_cases(scripted, tmp_path, CASES, *words, expect=0)
    assert set(finished.processes) == set(finished.results) == {"A.One", "B.One"}
    assert "2 deselected" in finished.stdout


@pytest.mark.parametrize("batch", ["1", "2"])
def test_names_that_a_filter_cannot_spell(scripted, tmp_path, batch):
    cases = "S.by-2=pass S.a*=pass S.by+2=fail S.ab=fail S.by_2=crash"
    env = {"ODD_PROPERTY": 1}
    finished = run_cases(scripted, tmp_path, cases, f"--gtest-batch={batch}", env=env, expect=1)
    assert {name for name, each in finished.outcomes.items() if each == "passed"} == {
        "S.by-2",
        "S.a*",
    }
    assert len(finished.processes["S.by-2"]) == 1


@pytest.mark.parametrize("seed", range(20))
def test_a_long_filter_is_shortened_and_selects_the_same(seed):
    rng = random.Random(seed)
    suites = {f"Suite{n}": rng.choice([1, 1, 0.9, *[0.2, 0] * (seed % 2)]) for n in range(40)}
    shares = {f"{suite}.Case{n}": share for suite, share in suites.items() for n in range(99)}
    wanted = [name for name, share in shares.items() if rng.random() < share]
    names = [*shares, *["Suite1.a:b", "Suite1x.y"] * (seed % 3 == 0)]
    text = Names(names).filter_for(wanted)
    assert list(filter(selector(text), names)) == wanted
    assert len(text) < len(":".join(wanted)) / 3
