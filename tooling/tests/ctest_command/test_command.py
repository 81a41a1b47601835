"""What a script that calls `rocmtest ctest` relies on, beyond the comparison with ctest."""

import datetime
import os
import re
import subprocess
import time
from xml.etree import ElementTree

import pytest

from ctest.trees import results_in, tree_of
from ctest_command.both import OURS, noting, ours, started, theirs
from manual.pages import blocks, page
from rocmtest.cli._ctest import flags, pace, selection
from rocmtest.errors import RocmtestError
from support import rocmtest, run, write_files

FLAKY = "[ -e again ] || { touch again; %s; }"


@pytest.mark.measured
def test_each_rerun_failed_reads_what_the_other_wrote(tmp_path):
    setup, user = {"FIXTURES_SETUP": "f"}, {"FIXTURES_REQUIRED": "f"}
    tests = [noting("make", **setup), noting("fine"), noting("bad", "exit 1", **user)]
    tree = tree_of(tmp_path, *tests)
    ours(tree, expect=8)
    assert theirs(tree, "--rerun-failed").starts == ["make", "bad"]
    tree_of(tree, noting("new"), *tests)  # ctest itself would now run `fine`, by its number.
    assert ours(tree, "--rerun-failed", expect=8).starts == ["make", "bad"]


def test_only_a_timeout_is_repeated_after_timeout(tmp_path):
    tree = tree_of(tmp_path, noting("hangs once", FLAKY % "sleep 60"), noting("bad", "exit 1"))
    seen = ours(tree, "--repeat", "after-timeout:3", "--timeout", "1", expect=8)
    assert seen.starts == ["hangs once", "hangs once", "bad"]
    assert "1 tests failed out of 2" in seen.shown


def test_until_fail_stops_at_a_tests_first_failure(tmp_path):
    tree = tree_of(tmp_path, noting("second", "mkdir once"), noting("fine"))
    seen = ours(tree, "--repeat-until-fail", "4", expect=8)
    assert sorted(seen.starts) == ["fine"] * 4 + ["second"] * 2
    assert "1 - second (Failed)" in seen.shown


def test_the_stop_time_ends_a_test_and_starts_only_cleanups(tmp_path):
    tests = [noting("hangs", "sleep 600", FIXTURES_REQUIRED="f"), noting("late")]
    tree = tree_of(tmp_path, *tests, noting("tidy", "sleep 0.1", FIXTURES_CLEANUP="f"))
    for seconds in (3, 30):  # A busy machine may take long to start.
        soon = datetime.datetime.now(datetime.timezone.utc) + datetime.timedelta(seconds=seconds)
        # If that time passes before the command has read it, it means tomorrow.
        seen = ours(tree, "--stop-time", f"{soon:%H:%M:%S} +0000", f"--timeout={seconds + 5}")
        if seen.starts == ["hangs", "tidy"]:
            break
    assert seen.starts == ["hangs", "tidy"] and seen.status == 8
    assert [verdict for *_, verdict in seen.lines] == ["Timeout", "Passed"]


@pytest.mark.measured
def test_the_variables_of_ctest_and_our_own_options(tmp_path):
    meets = "touch %s; while [ ! -e %s ]; do sleep 0.05; done"
    tests = [noting("a", meets % ("a", "b")), noting("b", meets % ("b", "a"))]
    tests += [noting("known", "exit 1"), noting("bad", "echo wrong $((1 + 1)); exit 1")]
    tree = tree_of(tmp_path / "tree", *tests)
    write_files(tmp_path, {"rules.toml": '[[tests]]\nmatch = "known"\nxfail = "rounding"'})
    env = {"CTEST_PARALLEL_LEVEL": 2, "CTEST_OUTPUT_ON_FAILURE": 1}
    env["ROCMTEST_CTEST_OPTIONS"] = "--test-config rules.toml"
    seen = ours(tmp_path, "--test-dir=tree", "--timeout", "60", "--output-dir", "out", env=env)
    assert [verdict for *_, verdict in seen.lines] == ["Passed", "Passed", "Skipped", "Failed"]
    assert "\nwrong 2\n" in seen.shown
    assert results_in(tmp_path / "out")["known"]["outcome"] == "xfailed"
    assert "wrong 2\n" in (tree / "Testing/Temporary/LastTest.log").read_text()


def test_shards_divide_what_ctest_selects_and_merge(tmp_path):
    tree = tree_of(tmp_path, *(noting(f"t{number}") for number in range(6)))
    shards = [ours(tree, "-E", "5", f"--shard={n}/2", f"--output-dir=s{n}") for n in (1, 2)]
    assert sorted(shards[0].starts + shards[1].starts) == ["t0", "t1", "t2", "t3", "t4"]
    assert "5 passed" in rocmtest("report", "merge", "s1", "s2", cwd=tree).stdout


def test_verbose_shows_a_line_while_its_test_still_runs(tmp_path):
    waits = "echo early; while [ ! -e seen ]; do sleep 0.05; done; printf 'late\\377'"
    tree = tree_of(tmp_path, noting("talks", waits, TIMEOUT=60))
    env = {**os.environ, "STARTS": os.devnull}
    with subprocess.Popen([*OURS, "-VV"], cwd=tree, env=env, stdout=subprocess.PIPE) as process:
        assert b"1: early\n" in process.stdout
        (tree / "seen").touch()
        assert b"1: late" in process.stdout.read()
    assert process.returncode == 0


@pytest.mark.measured
def test_quiet_keeps_the_log_and_arguments_reach_the_tests(tmp_path):
    long = "head -c 3000 /dev/zero | tr '\\0' x; echo end"
    tree = tree_of(tmp_path / "tree", noting("t", f'echo "$0 $1" >>"$STARTS"; {long}'))
    words = ("--test-dir", "tree", "-Q", "-O", "log", "--output-junit", "j.xml")
    cut = ("--test-output-size-passed", "50", "--test-output-truncation", "head")
    seen = ours(tmp_path, *words, *cut, "--", "-R", "a b", expect=0)
    assert (seen.shown, seen.starts) == ("", ["t", "-R a b"])
    assert "100% tests passed, 0 tests failed out of 1" in (tmp_path / "log").read_text()
    kept = ElementTree.parse(tree / "j.xml").findtext("testcase/system-out")
    assert kept.endswith("\n" + "x" * 46 + "end\n") and len(kept) < 150


def test_a_run_that_checked_nothing_does_not_read_as_a_pass(tmp_path):
    tree = tree_of(tmp_path, noting("skips", "exit 77", SKIP_RETURN_CODE=77))
    seen = ours(tree, "--output-junit", "j.xml", "--no-tests=ignore", expect=8)
    assert "100% tests passed" not in seen.shown
    assert ElementTree.parse(tree / "j.xml").getroot().get("failures") == "1"
    assert "No tests were found!!!" in ours(tree, "-R", "none", expect=8).shown
    ours(tree, "-R", "none", env={"CTEST_NO_TESTS_ACTION": "ignore"}, expect=0)


def test_a_refused_run_leaves_no_earlier_results_and_no_flag_is_ignored_in_silence(tmp_path):
    tree = tree_of(tmp_path, noting("t"))
    seen = ours(tree, "--output-junit=j.xml", "--test-load", "4", "-F", "stray", expect=0)
    warnings = [line for line in seen.shown.splitlines() if line.startswith("Warning")]
    assert all(any(word in each for each in warnings) for word in ("--test-load", "-F", "stray"))
    assert "--tpyo" in ours(tree, "--output-junit=j.xml", "--tpyo", expect=4).shown
    assert not (tree / "j.xml").exists() and not (tree / "Testing/rocmtest/junit.xml").exists()
    assert "a(b" in ours(tree, "-E", "a(b", expect=4).shown


def test_every_flag_of_the_real_ctest_is_known():
    listed = run("ctest", "--help").stdout.partition("Options")[2]
    listed = re.split(r"[\s,]+|\.\s", listed.strip())
    named = {word.partition("=")[0].partition("[")[0] for word in listed if word[:1] == "-"}
    # These belong to --build-and-test, which goes to the real ctest whole.
    named = {flag for flag in named if not flag.startswith("--build-")}
    unknown = {flag for flag in named if flag in flags.read([flag, "1"], {}).ours}
    assert len(named) > 60 and unknown <= {"--test-command", "--test-timeout"}


@pytest.mark.parametrize(
    "words",
    ["-j x", "-R -V", "--repeat until:3", "--stop-time soon", "-I a,b", "--tests-from-file none"],
)
def test_a_bad_value_is_refused(words, tmp_path):
    with pytest.raises(RocmtestError, match=words.split()[0] + "|none"):
        pace.pace_of(given := flags.read(words.split(), {}))
        selection.request_of(given, tmp_path, tmp_path)


def test_the_stop_time_is_the_next_such_time():
    for offset, ahead in ((3600, 3600), (-3600, 23 * 3600)):
        text = time.strftime("%H:%M:%S UTC", time.gmtime(time.time() + offset))
        found = pace.pace_of(flags.read(["--stop-time", text], {})).stop_time
        assert found - time.time() == pytest.approx(ahead, abs=60)


def test_a_list_of_tests_as_an_editor_saves_it(tmp_path):
    tree = tree_of(tmp_path, noting("a"), noting("b c"), noting("d"))
    (tree / "list").write_bytes(b"\xef\xbb\xbfa\r\n\r\n b c \r\ngone")
    seen = ours(tree, "--tests-from-file", "list", expect=0)
    assert seen.starts == ["a", "b c"] and "gone" in seen.shown


def test_the_folder_for_path(tmp_path):
    tree = tree_of(tmp_path, noting("t", 'command -v ctest >>"$STARTS"', LABELS="quick"))
    folder = rocmtest("ctest-dir").stdout.strip()
    env = {"PATH": os.pathsep.join([folder, os.environ["PATH"]])}
    seen = started(["ctest"], tree, "--timeout-scale", "2", env=env, expect=0)
    assert seen.starts[0] == "t" and not seen.starts[1].startswith(folder)
    for words in (["-N"], ["--print-labels"], ["-S", "absent.cmake"]):
        assert started(["ctest"], tree, *words, env=env) == theirs(tree, *words)


def test_a_preloaded_sanitizer_is_for_the_tests_alone(tmp_path):
    if not os.path.isabs(library := run("g++", "-print-file-name=libasan.so").stdout.strip()):
        pytest.skip("the compiler has no AddressSanitizer")
    tree = tree_of(tmp_path, noting("t", 'echo "$LD_PRELOAD" >>"$STARTS"'))
    assert ours(tree, "-R", "t", env={"LD_PRELOAD": library}, expect=0).starts == ["t", library]


def test_the_manuals_examples(tmp_path):
    tests = [noting("short", LABELS="quick"), noting("long", LABELS="quick"), noting("other")]
    tree_of(tmp_path / "build", *tests)
    script = "".join(blocks(page("ctest.md"), "bash"))
    shown = started(["bash", "-euc"], tmp_path, script, expect=0).shown
    assert re.findall(r"(\d+) passed", shown) == ["1", "2", "3"]
    assert (tmp_path / "build/results.xml").is_file()
