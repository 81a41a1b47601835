"""Large inputs and small machines."""

import fnmatch
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ctest.trees import results_in, test, tree_of
from rocmtest.config.patterns import PatternIndex
from support import rocmtest, run

WORDS = st.text("ab*$[", min_size=1, max_size=9)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.lists(WORDS, max_size=8, unique=True), st.text("ab$[", max_size=12))
def test_the_index_finds_the_patterns_that_fit_as_globs(patterns, name):
    def fits(pattern):
        glob = pattern.replace("[", "[[]")
        globs = [f"*{glob}*", *([f"*{glob[:-1]}"] if glob.endswith("$") else [])]
        return any(fnmatch.fnmatchcase(name, each) for each in globs)

    assert sorted(PatternIndex(patterns).fitting(name)) == sorted(filter(fits, patterns))


@pytest.mark.parametrize(
    "flag", ["--durations-file=huge/results.json", "--compare-with=huge", "--rerun-from=huge"]
)
@pytest.mark.parametrize("name", ["results.json", "results.jsonl"])
def test_a_huge_file_is_refused_without_being_read(tmp_path, flag, name):
    (tmp_path / "huge").mkdir()
    with (tmp_path / "huge" / name).open("wb") as file:
        file.truncate(3 << 30)
    tree_of(tmp_path, test("a", "true"))
    command = f"ulimit -v 1000000; rocmtest run --ctest=. {flag.replace('results.json', name)}"
    assert "must not exceed" in run(command, shell=True, cwd=tmp_path, expect=4).stdout


@pytest.mark.parametrize("door", ["", "--tb=short"], ids=["direct", "pytest"])
def test_many_slots_fit_a_small_address_space(tmp_path, door):
    meets = "touch $$.here; until [ $(ls *.here | wc -l) = 64 ]; do sleep 0.2; done"
    tree_of(tmp_path, *(test(f"t{n}", meets, TIMEOUT=100) for n in range(64)))
    command = f"ulimit -v 1000000; rocmtest run --ctest=. -n 64 --output-dir=out {door}"
    run(command, shell=True, cwd=tmp_path)
    assert len(results_in(tmp_path / "out")) == 64


def test_locks_that_tests_share_in_part_keep_them_apart(tmp_path):
    def holding(number):
        locks = ["all"] * (number % 3 == 0) + [f"pair{number // 2}", f"own{number}"]
        script = f"mkdir {' '.join(locks)} && sleep 0.02 && rmdir {' '.join(locks)}"
        return test(f"t{number}", script, RESOURCE_LOCK=";".join(locks))

    tree_of(tmp_path, *map(holding, range(30)))
    rocmtest("run", "--ctest=.", "-n8", "--output-dir=out", cwd=tmp_path)
    assert len(json.loads((tmp_path / "out/results.json").read_text())["results"]) == 30
