"""A pattern of test_categories.yaml that selects nothing."""

from catch2.compiled import catch2_sample
from ctest.trees import results_in, test, tree_of, verdicts
from support import rocmtest, write_files


def outcomes(folder, category, *arguments, expect):
    write_files(folder, {"t.yaml": f"test_categories:\n  quick: {category}"})
    words = ("run", "--tier=quick", "--categories=t.yaml", "--output-dir=out", *arguments)
    rocmtest(*words, cwd=folder, env={"CASES": "Smoke.A=pass"}, expect=expect)
    return verdicts(results_in(folder / "out"))


def test_of_googletest_cases_in_any_program(tmp_path, scripted, sample):
    category = '{test_patterns: ["Smoke.*", "Good.First:Smoek.*"], exclude: ["*Gone*"]}'
    assert outcomes(tmp_path, category, "--gtest", scripted, "--gtest", sample, expect=1) == {
        "gtest-scripted::Smoke.A": "passed",
        "gtest-sample::Good.First": "passed",
        "categories::Smoek.*": "failed",
    }


def test_of_catch2s_names_and_tags_beside_another_kind(tmp_path, tmp_path_factory, scripted):
    category = '{test_patterns: ["Smoke.*", "passes", "pases"], test_tags: ["[lower]", "[lowr]"]}'
    programs = ("--catch2", catch2_sample(2, tmp_path_factory), "--gtest", scripted)
    found = outcomes(tmp_path, category, *programs, expect=1)
    failed = {name for name, outcome in found.items() if outcome != "passed"}
    assert failed == {"categories::pases", "categories::[lowr]"} and len(found) == 5


def test_of_ctests_names_and_labels(tmp_path):
    tree = tree_of(tmp_path / "tree", test("scan", "true"), test("sort", "true", LABELS="fast"))
    category = '{test_patterns: ["sca.", "scna"], test_labels: [fast, fsat]}'
    idle = dict.fromkeys(["categories::scna", "categories::fsat"], "failed")
    found = outcomes(tmp_path, category, "--ctest", tree, expect=1)
    assert found == {"scan": "passed", "sort": "passed"} | idle

    entry = '[[tests]]\nmatch = ["scna", "fsat"]\nskip = "not built here"'
    write_files(tmp_path, {"rocmtest.toml": entry})
    outcomes(tmp_path, category, "--ctest", tree, expect=0)
