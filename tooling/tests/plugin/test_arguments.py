"""What people type on the command line."""

import pytest
from click.testing import CliRunner

from rocmtest.cli._commands import cli
from rocmtest.run.option_table import our_options
from support import rocmtest, write_files

TEST = {"test_it.py": "def test_it(): pass"}


@pytest.mark.parametrize("place", ["conftest.py", "early.py"])
@pytest.mark.parametrize("slots", ["-n0", "-n2"])
def test_a_users_option_keeps_a_name_that_we_came_to_use(tmp_path, tree, place, slots):
    flags = [flag for flag, _ in our_options()]
    assert {"--gpus", "--repeat", "--label", "--require", "--output-dir"} < set(flags)
    theirs = f"""
        def pytest_addoption(parser):
            for flag in {flags}:
                parser.addoption(flag, default="theirs", nargs="?")
        """
    test = """
        def test_it(pytestconfig):
            assert pytestconfig.getoption("--gpus") == pytestconfig.option.gpus == "many"
            assert pytestconfig.getoption("label") == "theirs"
        def test_fails(): assert 0
        """
    write_files(tmp_path, {place: theirs, "test_it.py": test})
    env = {"PYTEST_ADDOPTS": "-p early" if place == "early.py" else None}
    words = ("test_it.py", "--gpus", "many", "--rocmtest-repeat=3", slots, "--repeat")
    shown = rocmtest("run", *words, cwd=tmp_path, env=env, expect=1).stdout
    assert "1 failed, 1 passed" in shown and "0 of 3  test_it.py::test_it" in shown


def test_a_tilde_after_an_equals_sign_is_the_home(tmp_path, tree, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    here = write_files(tmp_path / "here", TEST)
    write_files(tmp_path, {"rules.toml": ""})
    words = ("--durations-file=~/d.json", "--output-log=~/log", "--output-dir=~/out")
    words += ("--test-config=~/rules.toml", f"--build-dir=~/{tree.root.name}")
    rocmtest("run", "test_it.py", *words, cwd=here)
    monkeypatch.chdir(here)
    merging = ["report", "merge", "~/out", "--output-dir=~/merged", "--junit-xml=~/j.xml"]
    assert CliRunner().invoke(cli, merging).exit_code == 0
    assert {"d.json", "log", "out", "merged", "j.xml"} <= {path.name for path in tmp_path.iterdir()}
    assert not (here / "~").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-j4", "-R", "gemm"], "For ctest's -j, give -n N\nFor ctest's -R, give -k WORDS"),
        (["--gpus=many"], "--gpus: invalid int value"),
        (["--repeat"], "--repeat: expected one argument"),
        (["kernel_test.cpp"], "try -k kernel_test"),
        (["--compare-with=last-run"], "last-run does not exist"),
        (["--wrapper=it's \""], "--wrapper cannot be split"),
        (["--slurm=2", "--sbatch=--comment=it's"], "--sbatch cannot be split"),
    ],
)
def test_mistakes(tmp_path, tree, words, message):
    write_files(tmp_path, TEST | {"kernel_test.cpp": ""})
    assert message in rocmtest("run", "test_it.py", *words, cwd=tmp_path, expect=4).stdout


def test_a_programs_numbers_and_all_of_its_output(pytester, run_suite):
    pytester.makepyfile("""
        import sys
        def test_it(run_program):
            code = "import sys; print(*range(int(sys.argv[1])), sep='\\\\n')"
            printed = run_program([sys.executable, "-c", code, 300_000]).log.text()
            assert list(map(int, printed.splitlines())) == list(range(300_000))
        """)
    run_suite().assert_outcomes(passed=1)
