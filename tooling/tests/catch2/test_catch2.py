"""The real Catch2, in versions 2 and 3."""

import platform
import re
import shutil
import sys
from pathlib import Path

import pytest

from catch2.compiled import SOURCE, VERSIONS, catch2_sample
from ctest.trees import results_in
from gtest.test_cmake import START, configure
from support import ABORTED, WINDOWS, rocmtest, run, write_files

ENDS = {
    "passes": ("passed", ""),
    "fails": ("failed", "CHECK( 1 + 1 == 3 ) with expansion: 2 == 3"),
    "fails in a section": ("failed", "2 < 1"),
    "crashes": ("failed", ABORTED),
    "hangs": ("failed", "timed out after 1 s"),
    "crashes at exit": ("failed", ABORTED),
    "exits": ("failed", "exited with 0 before the case ended"),
    "hidden": ("skipped", "--catch2-run-hidden"),
    "should fail": ("xfailed", "!shouldfail"),
    "should have failed": ("failed", "Catch2 says that it failed"),
    "skips": ("skipped", "needs two GPUs"),
    "skips by the macro": ("skipped", "needs two GPUs"),
    "skips and fails": ("failed", "CHECK( false )"),
    "skips and crashes": ("failed", ABORTED),
}


@pytest.fixture(scope="session", params=VERSIONS)
def program(request, tmp_path_factory):
    return catch2_sample(request.param, tmp_path_factory)


def run_it(program, folder, *arguments, expect):
    words = ("run", "--catch2", program, "--output-dir=out", *arguments)
    return rocmtest(*words, cwd=folder, expect=expect).stdout, results_in(folder / "out")


def test_each_name_runs_its_own_case_and_no_other(program, tmp_path):
    _, results = run_it(program, tmp_path, "--label=^name$", expect=0)
    assert len(results) == SOURCE.read_text().count("\nNAMED(")
    for name, result in results.items():
        assert result["outcome"] == "passed"
        said = Path(result["folder"], "output.log").read_text("utf-8")
        assert re.findall(r"ran <(.*)>", said) == [name]
    ids = [results[name]["id"] for name in ("fill [2D] <a::b>", "copy - int, float")]
    assert len(run_it(program, tmp_path, *ids, expect=0)[1]) == 2


@pytest.mark.parametrize("batch", ["1", "auto"])
def test_every_way_to_end(program, tmp_path, batch):
    write_files(tmp_path, {"rocmtest.toml": '[[tests]]\nmatch = "hangs"\ntimeout = 1'})
    _, results = run_it(program, tmp_path, "--label=end", "-n", "2", "--batch", batch, expect=1)
    assert {n: r["outcome"] for n, r in results.items()} == {n: e[0] for n, e in ENDS.items()}
    for name, (_, cause) in ENDS.items():
        assert cause in results[name]["message"]


def test_awkward_names_share_a_process_and_each_runs_once(program, tmp_path):
    _, results = run_it(program, tmp_path, "--label=^name$", "--batch=auto", expect=0)
    folders = [Path(result["folder"]) for result in results.values()]
    said = "".join((folder / "output.log").read_text("utf-8") for folder in set(folders))
    assert sorted(re.findall(r"ran <(.*)>", said)) == sorted(results)
    assert folders.count(tmp_path / "out/batch.1") >= 10


def test_a_batch_names_a_polluter_and_knows_who_skipped(program, tmp_path):
    _, results = run_it(program, tmp_path, "--label=order", "--batch=auto", expect=1)
    assert [r["outcome"] for r in map(results.get, sorted(results))] == [
        *("passed", "failed", "skipped", "passed")
    ]
    victim = results["is the victim"]
    assert victim["after"] == ["spoils, and passes"]
    assert "1 failed, 1 passed" in run(victim["repeat"], shell=True, expect=1).stdout
    direct = victim["details"].partition("To see it: ")[2].splitlines()[0]
    assert "!spoilt" in run(direct, shell=True, expect=None).stdout


@pytest.mark.skipif(WINDOWS, reason="an argument cannot hold any byte there")
def test_names_that_xml_cannot_hold(program, tmp_path):
    _, results = run_it(program, tmp_path, "--label=bytes", "--batch=auto", expect=0)
    said = [Path(result["folder"], "output.log").read_text() for result in results.values()]
    assert [re.findall(r"ran the (\w+)", each) for each in said] == [["size"], ["bell"]]


@pytest.mark.skipif(WINDOWS, reason="the sample has no such list there")
@pytest.mark.parametrize("batch", ["1", "auto"])
def test_a_case_that_hip_tests_disables_is_never_started(program, tmp_path, monkeypatch, batch):
    write_files(tmp_path, {"off.json": '{"DisabledTests": ["han*", "is between"]}'})
    monkeypatch.setenv("HIP_CATCH_EXCLUDE_FILE", str(tmp_path / "off.json"))
    chosen = ("-k", "hangs or between or passes", "--timeout-scale=0.01", "--batch", batch)
    _, results = run_it(program, tmp_path, *chosen, expect=0)
    assert [name for name, r in results.items() if r["outcome"] != "passed"] == ["hangs"]
    assert len(results) == 4


@pytest.mark.parametrize("program", VERSIONS[1:], indirect=True)
def test_repeat_sh_has_the_seed(program, tmp_path):
    folder = Path(run_it(program, tmp_path, "-k", "section", expect=1)[1].popitem()[1]["folder"])
    report = folder / "catch2-report.txt"
    seeds = re.findall(r"seeded to: (\d+)", report.read_text())
    report.unlink()
    run("sh", folder / "repeat.sh", expect=None)
    assert re.findall(r"seeded to: (\d+)", report.read_text()) == seeds != []


def test_tags_in_a_file_of_categories(program, tmp_path):
    categories = """
        test_categories:
          quick:
            test_tags: ["[quick]", "[.][end]"]
            exclude_tags_SYSTEM: ["[a-long-tag-number-three]"]
    """
    write_files(tmp_path, {"tiers.yaml": categories.replace("SYSTEM", platform.system().lower())})
    tier = ("--tier=quick", "--categories=tiers.yaml", "--catch2-run-hidden")
    assert len(run_it(program, tmp_path, "--catch2-arg=[lower],[quick]", expect=0)[1]) == 3
    _, results = run_it(program, tmp_path, *tier, expect=1)
    assert {n: r["outcome"] for n, r in results.items()} == {"passes": "passed", "hidden": "failed"}


def test_another_program_is_refused(tmp_path):
    shown = rocmtest("run", "--catch2", shutil.which("true"), cwd=tmp_path, expect=2).stdout
    assert "is it a Catch2 program?" in shown


@pytest.mark.parametrize("program", [2], indirect=True)
def test_a_registered_program_runs_from_the_tree_ctest_and_the_pyz(program, tmp_path):
    lists = f"""
        rocmtest_add_catch2(quick PROGRAM [[{program}]] ARGS [quick])
        rocmtest_add_catch2(broken PROGRAM [[{program}]] ARGS fails)
    """
    write_files(tmp_path, {"CMakeLists.txt": START + lists})
    configure(tmp_path)
    assert "1 failed, 2 passed" in rocmtest("run", cwd=tmp_path, expect=1).stdout
    shown = run("ctest", "--test-dir", tmp_path / "build", "--output-on-failure", expect=8).stdout
    assert "1 tests failed out of 2" in shown
    assert "2 == 3" in shown
    run("cmake", "--install", tmp_path / "build", "--prefix", tmp_path / "prefix")
    shutil.rmtree(tmp_path / "build")
    pyz = tmp_path / "prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz"
    shown = run(sys.executable, pyz, f"--output-dir={tmp_path}/out", expect=1).stdout
    assert "1 failed, 2 passed" in shown
