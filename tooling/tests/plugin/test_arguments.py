"""What people type on the command line."""

import pytest
from _pytest.config import get_config
from click.testing import CliRunner

from rocmtest.cli import cli
from rocmtest.cli.run import OPTIONS_WITH_A_VALUE
from support import rocmtest, write_files

TEST = {"test_it.py": "def test_it(): pass"}


def test_the_command_knows_each_option_that_has_a_value():
    """Or it would take a value that is a path for tests to run."""
    config = get_config()
    config.pluginmanager.import_plugin("rocmtest.plugin")
    options = config._parser.getgroup("rocmtest").options
    assert {o.names()[0] for o in options if o.attrs().get("nargs") != 0} == OPTIONS_WITH_A_VALUE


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
