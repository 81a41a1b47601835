"""What is shown, what is kept, and where."""

import fcntl
import json

import pytest

from endings.live import stored
from support import rocmtest, run

SCENARIOS = """
def say(run_program, word):
    run_program(["sh", "-c", "echo $0-$0", word])

def test_passes(run_program):
    say(run_program, "pass")

def test_subtest_fails(run_program, subtests):
    say(run_program, "sub")
    with subtests.test("check"):
        assert 0

def test_fails(run_program):
    say(run_program, "main")
    assert 0
"""


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["serial", "xdist"])
@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ((), "main"),
        (("--show-output-on-subtest-fail",), "sub main"),
        (("--show-output",), "pass sub main"),
    ],
)
def test_the_display_table(pytester, run_suite, flags, shown, workers):
    pytester.makepyfile(SCENARIOS)
    text = run_suite(*flags, *workers).stdout.str()
    assert [
        w for w in ("pass", "sub", "main") for _ in range(text.count(f"{w}-{w}"))
    ] == shown.split()
    assert text.index("main-main") < text.index("short test summary")


@pytest.mark.parametrize(("keep", "folders"), [("ON", 3), ("OFF", 2)])
def test_failed_tests_always_keep_their_output(
    pytester, run_suite, monkeypatch, tree, keep, folders
):
    monkeypatch.setenv("ROCPROFSYS_KEEP_TEST_OUTPUT", keep)
    pytester.makepyfile(SCENARIOS)
    run_suite()
    kept = sorted(p.parent.name for p in tree.root.glob("rocprof-sys-pytest-output/*/output.log"))
    assert kept == sorted(["test_fails", "test_subtest_fails", "test_passes"][:folders])


def test_each_test_has_folders_of_its_own_that_start_empty(pytester, run_suite):
    pytester.makepyfile(
        """
        import pytest

        class TestIt:
            @pytest.mark.parametrize("name", ["a/b", "a*b", "x" * 300])
            def test_it(self, name, run_program, test_output_dir):
                assert test_output_dir.name.startswith("TestIt__test_it_")
                run_program(["sh", "-c", 'mkdir here "$TMPDIR/there"'])
                assert (test_output_dir / "here").is_dir()
        """
    )
    for _ in range(2):
        run_suite("--output-dir=out").assert_outcomes(passed=3)
    assert len(list(pytester.path.glob("out/*/here"))) == 3


def test_the_terminal_is_copied_without_colour(pytester, run_suite):
    pytester.makepyfile("def test_it(): pass")
    run_suite("--output-dir=out", "--color=yes")
    copy = (pytester.path / "out/pytest-output.txt").read_text()
    assert "test session starts" in copy and "1 passed" in copy and "\x1b" not in copy
    run_suite("--output-dir=out", "--output-log=@output_dir@/logs/mine.txt")
    assert "1 passed" in (pytester.path / "out/logs/mine.txt").read_text()
    run_suite("--output-dir=bare", "--output-log=none")
    assert not list(pytester.path.glob("bare/*.txt")) and not (pytester.path / "none").exists()


def test_monochrome(pytester, run_suite, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    pytester.makepyfile(
        "def test_it(run_program): run_program(['printenv', 'ROCPROFSYS_MONOCHROME'])"
    )
    result = run_suite("--monochrome")
    assert result.ret == 0 and "\x1b" not in result.stdout.str()


def test_ci_mode(pytester, run_suite):
    pytester.makepyfile(
        "import pytest\ndef test_on(): pass\n@pytest.mark.disable('all')\ndef test_off(): pass"
    )
    run_suite().assert_outcomes(passed=2)
    run_suite("--ci-mode", "--allow-disabled").assert_outcomes(passed=2)
    result = run_suite("--ci-mode", "--output-dir=out")
    result.assert_outcomes(passed=1, deselected=1)
    result.stdout.fnmatch_lines(["*ROCPROFSYS_USE_ROCPD: ON", "*::test_on PASSED*"])
    assert not (pytester.path / "out/pytest-output.txt").exists()


def test_a_run_keeps_out_of_a_folder_that_another_is_using(pytester, run_suite, tree):
    pytester.makepyfile("def test_it(test_output_dir): pass")
    usual = tree.root / "rocprof-sys-pytest-output"
    usual.mkdir()
    with (usual / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert run_suite().ret == 0
        run_suite(f"--output-dir={usual}").stderr.fnmatch_lines(["*another run is using*"])
    (folder,) = usual.glob("**/test_it")
    assert folder.parent.name.startswith("concurrent-")


def test_a_folder_of_the_users_with_a_tests_name_is_left_alone(pytester, run_suite, monkeypatch):
    monkeypatch.setenv("ROCPROFSYS_KEEP_TEST_OUTPUT", "OFF")
    pytester.makepyfile("def test_data(test_output_dir): pass")
    (pytester.mkdir("test_data") / "input.csv").touch()
    assert run_suite("--output-dir=.").ret == 0
    assert (pytester.path / "test_data/input.csv").exists()


def test_a_run_that_dies_leaves_no_earlier_report(pytester, run_suite):
    pytester.makepyfile("def test_it(): pass")
    run_suite("--output-dir=out")
    pytester.makepyfile("import os\ndef test_it(): os._exit(0)")
    run_suite("--output-dir=out", "-n", "0")
    assert stored(pytester.path / "out")["outcomes"] == {"test_it": "error"}


def test_a_timeout_shows_the_command_the_time_and_the_output_so_far(pytester, run_suite):
    pytester.makepyfile(
        """
        import pytest

        @pytest.mark.timeout(seconds=0.25)
        def test_it(run_program):
            run_program(["sh", "-c", "echo so$0; sleep 600", "far"], check=False)
        """
    )
    result = run_suite("--timeout-scale=4")
    result.stdout.fnmatch_lines(["E*sh -c*timed out after 1 s", "sofar"])


def test_a_failure_can_be_repeated_with_and_without_pytest(pytester, run_suite, monkeypatch):
    monkeypatch.setenv("HSA_XNACK", "7")
    monkeypatch.setenv("API_KEY", "hunter2-hunter2")
    pytester.makepyfile(
        """
        import os, pytest

        def test_other(): assert 0

        @pytest.mark.parametrize("word", ["it's $HOME"])
        def test_it(run_program, word):
            line = 'echo "$0|$COLOUR|${#1}"; exit $HSA_XNACK'
            secret = os.environ["API_KEY"]
            run_program(["sh", "-c", line, word, secret], env={"COLOUR": "a b", "DB_PASS": "t0p"})
        """
    )
    result = run_suite("--output-dir", "out", "-n", "1", "--tb=short", "-k", "test_it")
    (failure,) = json.loads((pytester.path / "out/results.json").read_text())["results"]
    monkeypatch.delenv("HSA_XNACK")
    assert failure["repeat"] in result.stdout.lines
    again = run("sh", "-c", failure["repeat"], cwd="/", expect=1).stdout
    assert "collected 1 item" in again and "exited with 7" in again
    assert run(f"{failure['folder']}/repeat.sh", cwd="/", expect=7).stdout == "it's $HOME|a b|15\n"
    for path in filter(lambda path: path.is_file(), pytester.path.glob("out/**/*")):
        assert b"hunter2" not in path.read_bytes() and b"=t0p" not in path.read_bytes(), path


def test_a_full_disk_does_not_hide_the_failures(pytester, run_suite):
    pytester.makepyfile(
        """
        import os

        def test_it(run_program, test_output_dir):
            (test_output_dir / f".repeat.sh.{os.getpid()}").symlink_to("/dev/full")
            run_program(["false"])
        """
    )
    result = run_suite("--output-log=/dev/full")
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*stops here*No space*", "repeat.sh could not be written*"])


def test_temporary_folders_are_in_the_output_folder(pytester, run_suite):
    pytester.makepyfile("def test_it(tmp_path): (tmp_path / 'mark').touch()")
    run_suite("--output-dir=out", "--basetemp=named").assert_outcomes(passed=1)
    assert not list(pytester.path.glob("out/**/mark"))
    rocmtest("run", "-n1", "--output-dir=out", ".")
    assert list(pytester.path.glob("out/**/mark"))
