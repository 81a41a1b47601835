"""--tier, by a test_categories.yaml."""

import pytest

from ctest.trees import ours, test, tree_of
from gtest.running import run_cases
from rocmtest.config.tiers import Tier
from rocmtest.errors import RocmtestError
from support import write_files

CASES = "Smoke.A=show Smoke.Slow=pass Smoke.Posix=pass Smoke.Wave64=pass Smoke.Apu=pass Full.A=pass"
FILE = """
smoke: &smoke ["Smoke.*"]
test_categories:
  quick:
    notes: anything at all
    test_patterns: [*smoke, "Extra.*"]
    exclude: ["*Slow*"]
    exclude_windows: ["*Posix*"]
    extra_args: --small
    labels: [quick, pre-commit]
  full:
    test_patterns: ["*"]
    exclude_linux:
    exclude_linux: ["*Posix*"]
exclude_gpu:
  shared: &wave ["*Wave64*"]
  exclude_gpu_gfx11X: {test_patterns: *wave, labels: [quick, ex_gpu_gfx11X]}
  exclude_gpu_gfx1150_linux: {test_patterns: ["*Apu*"], labels: [quick, ex_gpu_gfx1150]}
  exclude_gpu_gfx1151_windows: {test_patterns: ["*"], labels: [quick]}
execution_settings:
  timeout_multiplier: 1.5
  category_timeouts: {quick: 100}
  environment: {SHOW: THREADS, THREADS: 4}
"""


def tier_in(folder, text, name="quick", arch=""):
    return Tier.from_file(name, write_files(folder, {"t.yaml": text}) / "t.yaml", arch, "linux")


@pytest.mark.parametrize(
    ("tier", "family", "names"),
    [
        ("pre-commit", "gfx1151", "Smoke.A Smoke.Posix Smoke.Apu Extra.small"),
        ("quick", "gfx1150", "Smoke.A Smoke.Posix Extra.small"),
        ("full", "gfx1150", "Smoke.A Smoke.Slow Smoke.Wave64 Smoke.Apu Full.A"),
    ],
)
def test_a_tier_of_cases(scripted, tmp_path, tier, family, names):
    write_files(tmp_path, {"t.yaml": FILE})
    words = ("--tier", tier, "--categories", "t.yaml", "--gtest-batch=auto")
    finished = run_cases(scripted, tmp_path, CASES, *words, env={"AMDGPU_FAMILIES": family})
    assert finished.outcomes == dict.fromkeys(names.split(), "passed")
    assert finished.results["Smoke.A"]["properties"] == [["shown", "4"]]


def test_a_case_runs_for_each_way_that_its_categories_start_it(scripted, tmp_path):
    categories = """
        test_categories:
          ring: {test_patterns: ["*"], labels: [full], env_variables: ["ALGO=Ring"]}
          same: {test_patterns: ["S.A"], labels: [full], env_variables: ["ALGO=Ring"]}
          tree: {test_patterns: ["S.A", "S.Hangs"], labels: [full], env_variables: ["ALGO=a=b"]}
          more: {test_patterns: ["Extra.*"], labels: [full], extra_args: "'--two words' --not"}
        execution_settings: {environment: {SHOW: ALGO, ALGO: none}}
    """
    rules = '[[tests]]\nmatch = "S.Hangs$"\nskip = "it hangs"'
    write_files(tmp_path, {"t.yaml": categories, "rocmtest.toml": rules})
    tier = ("--tier=full", "--categories=t.yaml", "--batch=auto", "--timeout-scale=0.05")
    finished = run_cases(
        scripted, tmp_path, "S.A=show S.B=pass S.Hangs=hang", *tier, env={"LOG": None}, expect=0
    )
    assert set(finished.results) == {
        *("S.A[ring]", "S.A[tree]", "S.B", "S.Hangs[ring]", "S.Hangs[tree]", "Extra.two words")
    }
    shown = [finished.results[f"S.A[{name}]"]["properties"][0][1] for name in ("ring", "tree")]
    assert shown == ["Ring", "a=b"]


@pytest.mark.parametrize(
    ("tier", "names"), [("quick", "a"), ("pr", "c"), ("standard", "a c"), ("full", "a c d")]
)
def test_what_a_tier_of_ctest_tests_inherits(tmp_path, tier, names):
    categories = """
        test_categories:
          quick: {test_patterns: ["[ab]"], exclude_tests: [b]}
          standard: {test_patterns: [c, d], exclude: [d], labels: [pr]}
    """
    write_files(tmp_path, {"t.yaml": categories})
    tree = tree_of(tmp_path / "ct", *(test(name, "true") for name in "abcde"))
    assert list(ours(tree, "--categories=t.yaml", "--tier", tier).results) == names.split()


@pytest.mark.parametrize(
    ("words", "family", "names"),
    [([], "gfx942", "a c d"), ([], "gfx1151", "a d"), (["--exclude-label=flaky"], "gfx942", "a c")],
)
def test_the_other_ways_to_exclude_ctest_tests(tmp_path, words, family, names):
    categories = """
        test_categories:
          quick: {test_patterns: [".*"], therock_ci_exclude: [e]}
        general_exclude:
          slow: {test_patterns: [b], labels: [quick_exclude]}
          exclude_gpu_gfx11X: {test_patterns: [c], labels: [ex_gpu_gfx11X]}
          flaky: {test_patterns: ["d.*"], labels: [flaky, full_exclude]}
    """
    write_files(tmp_path, {"t.yaml": categories})
    tree = tree_of(tmp_path / "ct", *(test(name, "true") for name in "abcde"))
    words = ("--categories=t.yaml", "--tier=quick", *words)
    assert list(ours(tree, *words, env={"AMDGPU_FAMILIES": family}).results) == names.split()


def test_a_category_takes_its_cases_from_its_test_yaml(scripted, tmp_path):
    program = f"""
        #!/bin/sh
        if [ "$1" = --yaml ]; then CASES=$(cat "$2"); shift 2; fi
        exec {scripted} "$@"
    """
    categories = "test_categories: {quick: {test_yaml: smoke.yaml, exclude: ['*Slow']}}"
    files = {"bin/blas": program.lstrip(), "bin/smoke.yaml": "Smoke.A=pass Smoke.Slow=pass"}
    write_files(tmp_path, {"t.yaml": categories, **files})
    (tmp_path / "bin/blas").chmod(0o755)
    words = ("--tier=quick", "--categories=t.yaml")
    finished = run_cases(tmp_path / "bin/blas", tmp_path, "Full.A=pass", *words, expect=0)
    assert finished.outcomes == {"Smoke.A": "passed"}


def test_timeouts_and_a_file_as_windows_saves_it(tmp_path):
    known = tier_in(tmp_path, FILE).known
    assert [each.timeout for each in known] == [150, 450]
    assert tier_in(tmp_path, FILE.replace("quick: 100", "quick: 0")).known[0].timeout is None
    for encoding in ("utf-8-sig", "utf-16"):
        assert tier_in(tmp_path, FILE.replace("\n", "\r\n").encode(encoding)).known == known


@pytest.mark.parametrize(
    ("text", "name", "cause"),
    [
        (FILE, "nightly", "no tier 'nightly' in .*; the tiers are: quick, pre-commit, full$"),
        (FILE, None, "--categories needs --tier; the tiers are: quick"),
        ("", "quick", "test_categories is missing"),
        ("test_categories: {quick: {env_variables: [A]}}", "quick", "not NAME=VALUE"),
        ('test_categories: {quick: {extra_args: "\'a"}}', "quick", "cannot be split"),
        ("test_categories: [quick]", "quick", "must be a mapping"),
        ("test_categories: {quick: {test_pattern: a}}", "quick", "misspelling of 'test_patterns'"),
        ("test_categories:\n quick:\n  test_patterns:\n  - *Smoke*", "quick", "line 4"),
    ],
)
def test_refusals(tmp_path, text, name, cause):
    with pytest.raises(RocmtestError, match=cause):
        tier_in(tmp_path, text, name)
