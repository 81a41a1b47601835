"""Tests that the real CTest passes or skips although they checked nothing or went wrong."""

from pathlib import Path

import pytest

from catch2.compiled import VERSIONS, catch2_sample
from ctest.trees import ctest_verdicts, direct, ours, test, tree_of, verdicts
from gtest.compiled import built_once
from support import rocmtest, run, write_files

PASS, FAIL, SKIP = (f"{word}_REGULAR_EXPRESSION" for word in ("PASS", "FAIL", "SKIP"))
#: What gtest_discover_tests sets.
DISCOVERED = {SKIP: r"\[  SKIPPED \]"}


def check(folder, rows):
    """Each row is a test, CTest's verdict, ours, and words of our reason."""
    tree = tree_of(folder / "tree", *(row[0] for row in rows))
    results = ours(tree, "-n2", "--tb=no").results
    theirs, wrong = ctest_verdicts(tree, "-j2"), []
    for text, by_ctest, by_us, *words in rows:
        name = text.partition("[==[")[2].partition("]==]")[0]
        found = (theirs[name], results[name]["outcome"], results[name]["message"])
        if found[:2] != (by_ctest, by_us) or not all(word in found[2] for word in words):
            wrong.append((name, *found))
    assert wrong == []
    assert verdicts(ours(tree, "-n2", "--tb=no", "--ctest-verdicts").results) == theirs


def test_googletest(tmp_path, sample):
    def run(name, cases, *flags, **properties):
        return direct(name, sample, f"--gtest_filter={cases}", *flags, **properties)

    def shell(name, script, **properties):
        return test(name, script.replace("CASES ", f"{sample} --gtest_filter="), **properties)

    brief, lying = "--gtest_brief=1", {"ENVIRONMENT": "QUIRK=always 0"}
    world = {"ENVIRONMENT": "QUIRK=world skips"}
    shard = {"ENVIRONMENT": "GTEST_TOTAL_SHARDS=3;GTEST_SHARD_INDEX=2"}
    nested = "echo '[ RUN      ] A.B'; CASES Bad.Asserts; echo '[       OK ] A.B'"
    never, zero = "--gtest_repeat=0", {"ENVIRONMENT": "GTEST_REPEAT=0"}
    both = "Good.First:Bad.Asserts"
    rows = [
        (run("sound", "Good.First:Good.Skips"), "passed", "passed"),
        (run("brief", "Good.First:Good.Skips", brief), "passed", "passed"),
        (run("repeated", "Small/*0", "--gtest_repeat=3", "--gtest_color=yes"), "passed", "passed"),
        (run("lists", "*", "--gtest_list_tests", brief), "passed", "passed"),
        (run("none", "Renamed.*"), "passed", "failed", "ran no case"),
        (run("0 times", "Bad.Asserts", never), "passed", "failed", "ran no case"),
        (run("0 times by variable", "Bad.Asserts", **zero), "passed", "failed", "GTEST_REPEAT"),
        (run("empty times", "Bad.Asserts", ENVIRONMENT="GTEST_REPEAT="), "passed", "failed"),
        (shell("0 times in a script", f"CASES Bad.Asserts {never}; true"), "passed", "failed"),
        (run("0 overridden", "Good.First", "--gtest_repeat=1", **zero), "passed", "passed"),
        (run("0 while it lists", "*", "--gtest_list_tests", **zero), "passed", "passed"),
        (shell("0 for another program", "true", **zero), "passed", "passed"),
        (run("typo", "*", "--gtest_repaet=2"), "passed", "failed", "its help"),
        (run("none in colour", "Renamed.*", "--gtest_color=yes"), "passed", "failed"),
        (run("none but PASSED", "Renamed.*", **{PASS: "PASSED"}), "passed", "failed"),
        (run("none wanted", "Renamed.*", **{PASS: "Running 0 tests"}), "passed", "passed"),
        (run("empty shard", "Good.First", **shard), "passed", "passed"),
        (run("empty brief shard", "Good.First", brief, **shard), "passed", "passed"),
        (run("disabled", "Good.DISABLED_*"), "passed", "skipped"),
        (run("skips", "Good.Skips"), "passed", "skipped"),
        (run("world skips", "Good.First", **world), "passed", "skipped"),
        (run("world skips briefly", "Good.First", brief, **world), "passed", "skipped"),
        (run("lies", both, **lying), "passed", "failed", "Bad.Asserts"),
        (run("lies briefly", both, brief, **lying), "passed", "failed", "Bad.Asserts"),
        (run("lies about a set-up", "BadSetUp.*", **lying), "passed", "failed"),
        (shell("status lost", "CASES Bad.Asserts; CASES Good.First"), "passed", "failed"),
        (run("fails but PASSED", both, **{PASS: "PASSED"}), "passed", "failed"),
        (run("message wanted", both, **{PASS: "sums are off"}), "passed", "passed"),
        (run("failure wanted", both, WILL_FAIL="ON"), "passed", "passed"),
        (run("exits", "Good.First:Bad.Exits"), "passed", "failed", "Bad.Exits"),
        (run("exits briefly", "Bad.Exits", brief), "passed", "failed", "last case"),
        (run("exits but OK", "Good.First:Bad.Exits", **{PASS: " OK "}), "passed", "failed"),
        (shell("exits first", "CASES Bad.Exits; CASES Good.First"), "passed", "failed"),
        (
            shell("in a case", nested),
            "passed",
            "passed",
        ),
        (run("honest skip", "Good.Skips", **DISCOVERED), "skipped", "skipped"),
        (run("set-up fails", "BadSetUp.*", **DISCOVERED), "skipped", "failed"),
        (run("set-up fails briefly", "BadSetUp.*", brief, **DISCOVERED), "skipped", "failed"),
        (run("one of two skips", "Good.Skips:Bad.Asserts", **DISCOVERED), "skipped", "failed"),
        (
            shell("skip code", "CASES Bad.Asserts; exit 77", SKIP_RETURN_CODE=77),
            "skipped",
            "failed",
        ),
        (run("fixture", "Good.Skips", FIXTURES_SETUP="f"), "passed", "passed"),
        (run("needs it", "Good.First", FIXTURES_REQUIRED="f"), "passed", "passed"),
    ]
    check(tmp_path, rows)


def test_a_failed_set_up_under_gtest_discover_tests(tmp_path, sample):
    lists = f"""
        cmake_minimum_required(VERSION 3.22)
        project(p NONE)
        enable_testing()
        include(GoogleTest)
        add_executable(t IMPORTED)
        set_target_properties(t PROPERTIES IMPORTED_LOCATION [[{sample}]])
        gtest_discover_tests(t DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 100
                             TEST_FILTER BadSetUp.*:Good.Skips:Good.First)
        """
    write_files(tmp_path, {"CMakeLists.txt": lists})
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", "-GNinja")
    found = verdicts(ours(tmp_path / "build", "-k", "not Looks", expect=1).results)
    assert found == {"BadSetUp.Empty": "failed", "Good.Skips": "skipped", "Good.First": "passed"}


@pytest.mark.parametrize("version", VERSIONS)
def test_catch2(tmp_path, tmp_path_factory, version):
    program, hip = catch2_sample(version, tmp_path_factory), {SKIP: "HIP_SKIP_THIS_TEST"}

    def run(name, *words, **properties):
        return direct(name, program, *words, **properties)

    def forgiven(name, words):
        return test(name, f"{program} {words}; true")

    rows = [
        (run("sound", "passes"), "passed", "passed"),
        (run("compact", "passes", "-r", "compact"), "passed", "passed"),
        (run("xml", "passes", "-r", "xml"), "passed", "passed"),
        (run("to a file", "passes", "--out", "file"), "passed", "passed"),
        (run("help", "--help"), "passed", "passed"),
        (run("expected", "should fail"), "passed", "passed"),
        (forgiven("none", "renamed"), "passed", "failed", "Catch2 ran no case"),
        (forgiven("none compact", "renamed -r compact"), "passed", "failed", "no case"),
        (forgiven("status lost", "fails"), "passed", "failed", "Catch2 reported a failure"),
        (forgiven("lost compact", "fails -r compact"), "passed", "failed", "reported a failure"),
        (run("fails but passed", "passes,fails", **{PASS: "passed"}), "passed", "failed"),
        (run("message wanted", "fails", **{PASS: "2 == 3"}), "passed", "passed"),
        (run("exits", "exits", ENVIRONMENT="SILENTLY=1"), "passed", "failed", "last case"),
        (run("skips", "skips"), "passed", "skipped", "two GPUs"),
        (run("honest skip", "skips", **hip), "skipped", "skipped"),
        (run("skips and fails", "skips and fails", **hip), "skipped", "failed"),
    ]
    if version == 3:
        rows += [
            (run("all skip", "skips by the macro"), "failed", "skipped"),
            (run("none fails", "renamed", WILL_FAIL="ON"), "passed", "failed", "no case"),
        ]
    check(tmp_path, rows)


def test_doctest(tmp_path, tmp_path_factory):
    if not Path("/usr/include/doctest/doctest.h").exists():
        pytest.skip("doctest is not installed (Debian: apt-get install doctest-dev)")
    source = Path(__file__).with_name("doctest_sample.cpp")
    program = built_once(tmp_path_factory, "doctest", "g++", source)

    def run(name, *words, **properties):
        return direct(name, program, *words, **properties)

    rows = [
        (run("sound", "-tc=passes"), "passed", "passed"),
        (run("minimal", "-tc=passes", "--minimal"), "passed", "passed"),
        (run("allowed", "-tc=may fail"), "passed", "passed"),
        (run("lists", "--list-test-cases"), "passed", "passed"),
        (run("none", "--test-case=renamed"), "passed", "failed", "doctest ran no case"),
        (run("none in colour", "-tc=renamed", "--force-colors"), "passed", "failed", "no case"),
        (run("none but SUCCESS", "-tc=renamed", **{PASS: "SUCCESS"}), "passed", "failed"),
        (run("lies", "-tc=fails", "--no-exitcode"), "passed", "failed", "reported a failure"),
        (run("message wanted", "-tc=fails", **{PASS: "2 == 3"}), "passed", "passed"),
        (run("exits", "-tc=passes,exits"), "passed", "failed", "last case"),
    ]
    check(tmp_path, rows)


def test_any_program(tmp_path):
    files = {
        "a.c": "int main(int count, char** words) { count += 0x7fffffff; return !count; }",
        "b.c": "#include <stdlib.h>\nint main() { char* p = malloc(1); return p[1]; }",
    }
    write_files(tmp_path, files | {"no-mode": ""})
    run("cc", "-fsanitize=undefined", "a.c", "-o", "ubsan", cwd=tmp_path)
    run("cc", "-fsanitize=address", "b.c", "-o", "asan", cwd=tmp_path)
    run("cc", "-shared", "-fPIC", "a.c", "-o", "libgone.so", cwd=tmp_path)
    run("cc", "a.c", "-L.", "-Wl,--no-as-needed", "-lgone", "-o", "needy", cwd=tmp_path)
    ubsan, asan, needy = (tmp_path / name for name in ("ubsan", "asan", "needy"))
    fails, skip = {"WILL_FAIL": "ON"}, {SKIP: "no device"}
    skip_or_bad, crash = skip | {FAIL: "BAD"}, "sh -c 'kill -SEGV $$'"
    rows = [
        (test("bad exit", "echo fine; exit 3", **{PASS: "fine"}), "passed", "passed"),
        (test("cmocka's words", "echo '[==========] Running 2 test(s).'"), "passed", "passed"),
        (test("honest failure", "exit 127", **fails), "passed", "passed"),
        (test("missing data", "cat absent", **fails), "passed", "passed"),
        (test("no command", "no-such-command", **fails), "passed", "error", "no-such-command"),
        (test("no mode", "../no-mode", **fails), "passed", "error"),
        (direct("no script", "sh", "absent.sh", **fails), "passed", "error"),
        (direct("behind cmake", "cmake", "-E", "env", "./absent", **fails), "passed", "error"),
        (direct("behind timeout", "timeout", "99", "./absent", **fails), "passed", "error"),
        (direct("no library", needy, **fails), "passed", "error", "libgone.so"),
        (test("status changed", f"{needy} || exit 1", **fails), "passed", "error"),
        (direct("any error", needy, **{PASS: "error"}), "passed", "error"),
        (direct("that error", needy, **{PASS: "loading shared"}), "passed", "passed"),
        (direct("skip code", needy, SKIP_RETURN_CODE=127), "skipped", "error"),
        (direct("plainly", needy), "failed", "error"),
        (test("invalid", "true", **{FAIL: "*error*"}), "passed", "failed", "nothing can match"),
        (test("dollar", "echo FAILED", **{FAIL: "FAILED$"}), "passed", "failed", "nothing can"),
        (test("can match", "echo a", **{FAIL: "^b;b\n$;b$|c;[a^]b"}), "passed", "passed"),
        (direct("undefined", ubsan), "passed", "failed", "signed integer overflow"),
        (test("beside", f"{ubsan}; echo fine", **{PASS: "fine"}), "passed", "failed"),
        (direct("undefined wanted", ubsan, **{PASS: "integer overflow"}), "passed", "passed"),
        (direct("address", asan, **fails), "passed", "failed", "heap-buffer-overflow"),
        (direct("address wanted", asan, **{PASS: "READ of size 1"}), "passed", "passed"),
        (direct("failure wanted", asan, **fails, **{FAIL: "heap-buffer"}), "passed", "passed"),
        (test("honest skip", "echo no device; exit 1", **skip), "skipped", "skipped"),
        (
            test("then crashes", f"echo no device; {crash}; exit", **skip),
            "skipped",
            "failed",
        ),
        (
            test("after", "echo BAD; echo no device; exit 1", **skip_or_bad),
            "skipped",
            "failed",
        ),
    ]
    check(tmp_path, rows)


def test_strict_and_ctests_own_verdicts(tmp_path, sample):
    tree = tree_of(
        tmp_path / "tree",
        test("bad exit", "echo fine; exit 3", **{PASS: "fine"}),
        direct("none", sample, "--gtest_filter=Renamed.*"),
        direct("skips", sample, "--gtest_filter=Good.Skips"),
        test("sound", "true"),
    )
    lenient = ours(tree, "--ctest-verdicts", "--gtest-batch=auto", expect=0).results
    assert {name for name, each in lenient.items() if not each["doubt"]} == {"sound"}
    strict = verdicts(ours(tree, "--strict-ctest", expect=1).results)
    assert strict == dict.fromkeys(lenient, "failed") | {"sound": "passed"}
    rocmtest("run", "--ctest", tree, "--strict-ctest", "--ctest-verdicts", cwd=tmp_path, expect=4)
