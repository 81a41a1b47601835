"""Our verdicts beside those of the real CTest, on the same trees."""

import itertools
import random
from xml.etree import ElementTree

import pytest

from ctest.trees import ctest_verdicts, ours, test, tree_of, verdicts
from rocmtest.model import Outcome, Result
from rocmtest.reports.summary import remarks
from support import rocmtest, run, write_files

PASS, FAIL, SKIP = (f"{word}_REGULAR_EXPRESSION" for word in ("PASS", "FAIL", "SKIP"))


def test_every_mix_of_ending_and_properties(tmp_path):
    choices = [
        ["exit 0", "exit 1", "exit 77", "kill -SEGV $$"],
        [{}, {"WILL_FAIL": "ON"}],
        [{}, {PASS: "no;s.id"}, {PASS: "absent"}],
        [{}, {FAIL: "said"}, {FAIL: "absent"}],
        [{}, {SKIP: "said"}, {"SKIP_RETURN_CODE": 77}],
    ]
    tests = [
        test(f"t{number}", f"echo said; {ending}", **{k: v for p in more for k, v in p.items()})
        for number, (ending, *more) in enumerate(itertools.product(*choices))
    ]
    tree = tree_of(tmp_path / "tree", *tests)
    expected = ctest_verdicts(tree, "-j4")
    assert len(expected) == len(tests) and len(set(expected.values())) == 3
    assert verdicts(ours(tree, "-n4", "--tb=no").results) == expected


def test_each_property(tmp_path):
    def sees(name, value, **properties):
        return test(name, f'[ "${{V-unset}}" = "{value}" ]', **properties)

    def modified(name, value, steps):
        return sees(name, value, ENVIRONMENT="V=a", ENVIRONMENT_MODIFICATION=steps)

    passing = [
        sees("inherits", "ambient"),
        sees("environment", "x=y z", ENVIRONMENT="W=1;V=x=y z"),
        modified("set", "b:c", "V=set:b:c"),
        modified("unset", "unset", "V=unset:"),
        modified("reset", "a", "V=set:b;V=reset:"),
        modified("string", "<a>", "V=string_append:>;V=string_prepend:<"),
        modified("path", "c:a:b", "V=path_list_append:b;V=path_list_prepend:c"),
        modified("empty path", "b", "V=unset:;V=path_list_append:b"),
        modified("list", "c;a;b", "V=cmake_list_append:b;V=cmake_list_prepend:c"),
        test("default folder", "[ -f CTestTestfile.cmake ]"),
        test("folder", f'[ "$(pwd)" = "{tmp_path}" ]', WORKING_DIRECTORY=tmp_path),
        test("shared TMPDIR", f'[ "$TMPDIR" = "{tmp_path}" ]'),
        test("has files", "true", REQUIRED_FILES="CTestTestfile.cmake"),
        test("no limit", "sleep 0.1", TIMEOUT=0),
        test("crlf", r"printf 'a\r\nb'", **{PASS: "^a\nb\n$"}),
        test("details", "echo 'x <CTestDetails>error</CTestDetails>'", **{FAIL: "error|x"}),
        test("label", "echo a; echo '<CTestLabel>l</CTestLabel>'; echo b", **{PASS: "^a\nb\n$"}),
        test("half a tag", "echo '</CTestLabel>l<CTestLabel>'", **{PASS: "l"}),
        test("nul", r"printf 'a\0b'", **{PASS: "a.b"}),
        test("bytes", r"printf '\377\303\251'", **{PASS: "^.é"}),
        test("colour stays", r"printf 'a\033[1mb'", **{FAIL: "ab"}),
        test("late output", "(sleep 0.2; echo late) & true", **{PASS: "late"}),
        test("a::b<c, d> [e] $f", "true"),
    ]
    failing = [
        test("bad modification", "true", ENVIRONMENT_MODIFICATION="V=frob:x"),
        test("no folder", "true", WORKING_DIRECTORY="/no/such"),
        test("lacks files", "true", REQUIRED_FILES="absent"),
        test("slow", "exec sleep 60", TIMEOUT=0.2, WILL_FAIL="ON"),
        test("reopens", "echo bad; echo fine >/dev/stderr", **{FAIL: "bad"}),
        test("invalid", "echo '('", **{PASS: "("}),
        'add_test(unbuilt "/no/such/program")\n',
    ]
    tree = tree_of(tmp_path / "the $tree é", *passing, *failing, test("off", "false", DISABLED=1))
    env = {"V": "ambient", "TMPDIR": tmp_path}
    results = ours(tree, "-n4", "--junit-xml=junit.xml", env=env, expect=1).results
    assert not (tree / "Testing").exists(), "a run writes nothing into the tree"
    expected = ctest_verdicts(tree, "-j4", env=env)
    assert verdicts(results) == expected
    assert list(expected.values()).count("passed") == len(passing)
    cases = ElementTree.parse(tmp_path / "junit.xml").iter("testcase")
    assert {case.get("name") for case in cases} == expected.keys()
    slow = results["slow"]
    assert (slow["timed_out"], slow["signal"], slow["exit_code"]) == (True, "SIGTERM", None)
    assert "is not valid in CMake" in results["invalid"]["message"]


@pytest.mark.parametrize("seed", range(3))
def test_expressions_are_in_cmakes_dialect(tmp_path, seed):
    chance = random.Random(seed)
    atoms = [*"ab..{}2^$()|*+?-d", "\\d", "\\.", "\\(", "[ab]", "[^a]", "[a-c]", "[\\d]", "{2}"]
    tests = []
    for number in range(150):
        pattern = "".join(chance.choices(atoms, k=chance.randint(1, 4)))
        text = "".join(chance.choices([*"aabd2.({}-\\\n", "{2}"], k=chance.randint(0, 8)))
        tests.append(test(f"t{number}", f"printf %s '{text}'", **{PASS: pattern}))
    tree = tree_of(tmp_path / "tree", *tests)
    expected = ctest_verdicts(tree, "-j4")
    assert 20 < list(expected.values()).count("passed") < 130
    assert verdicts(ours(tree, "-n4", "--tb=no").results) == expected


def test_the_terminal_shows_the_first_of_many_doubts():
    results = [Result(f"t{n}", Outcome.PASSED, doubt="why") for n in range(100)]
    ((_, shown),), ((_, whole),) = remarks(results), remarks(results, whole=True)
    assert (shown[-2:], len(whole)) == (["t29: why", "and 70 more"], 100)


def test_what_is_not_supported_is_named(tmp_path):
    tree = tree_of(
        tmp_path / "tree",
        test("a", "true", TIMEOUT_AFTER_MATCH="1;x", PROCESSOR_AFFINITY="ON", COST=3),
        test("b", "true", RESOURCE_GROUPS="widgets:1"),
        test("ignored", "false"),
    )
    custom = "set(CTEST_CUSTOM_TESTS_IGNORE ignored)\n"
    (tree / "CTestCustom.cmake").write_text(custom)
    finished = ours(tree, expect=0)
    assert verdicts(finished.results) == ctest_verdicts(tree)
    listed = finished.stdout.partition("were not applied")[2]
    for name in ("TIMEOUT_AFTER_MATCH", "PROCESSOR_AFFINITY", "RESOURCE_GROUPS"):
        assert name in listed
    assert "COST" not in listed


def test_the_commands_before_the_tests_run_once(tmp_path):
    tree = tree_of(tmp_path / "tree", *(test(name, '[ "$(cat made)" = x ]') for name in "abc"))
    custom = tree / "CTestCustom.cmake"
    custom.write_text('set(CTEST_CUSTOM_PRE_TEST "rm -f made" "sh -c \\"echo x >>made\\"")')
    assert verdicts(ours(tree, "-n3", expect=0).results) == ctest_verdicts(tree)
    custom.write_text("set(CTEST_CUSTOM_PRE_TEST false)")
    assert {each["outcome"] for each in ours(tree, expect=1).results.values()} == {"error"}
    assert run("ctest", "--test-dir", tree, expect=None).returncode != 0


@pytest.mark.parametrize(
    ("script", "before", "after"),
    [
        ("true", "true", "true"),
        ("false", "true", "true"),
        ("true", "true", "false"),
        ("true", "false", "true"),
    ],
)
def test_the_commands_after_the_tests_run_as_in_ctest(tmp_path, script, before, after):
    tree = tree_of(
        tmp_path / "tree", test("a", f"echo a >>log; {script}"), test("b", "echo b >>log")
    )
    custom = f"""
        set(CTEST_CUSTOM_PRE_TEST {before})
        set(CTEST_CUSTOM_POST_TEST "sh note first" {after} "sh note second")
    """
    write_files(tree, {"CTestCustom.cmake": custom, "note": 'echo $1 >>log; echo "noted $1"'})

    def effects(finished):
        log = (tree / "log").read_text()
        (tree / "log").write_text("")
        return log, finished.returncode == 0, "noted first" in finished.stdout

    (tree / "log").write_text("")
    expected = effects(run("ctest", "--stop-on-failure", cwd=tree, expect=None))
    assert effects(rocmtest("ctest", "--stop-on-failure", cwd=tree, expect=None)) == expected
    assert effects(ours(tree, "-x", "--tb=no")) == expected


def test_the_command_after_the_tests_can_stop_a_server_that_the_first_started(tmp_path):
    tree = tree_of(tmp_path / "tree", test("a", "kill -0 `cat pid`"))
    custom = 'set(CTEST_CUSTOM_PRE_TEST "sh start")\nset(CTEST_CUSTOM_POST_TEST "sh stop")'
    start, stop = "sleep 60 >/dev/null 2>&1 & echo $! >pid", "kill $(cat pid) && touch stopped"
    write_files(tree, {"CTestCustom.cmake": custom, "start": start, "stop": stop})
    ours(tree, expect=0)
    assert (tree / "stopped").exists()


def test_the_trees_default_timeout_applies(tmp_path):
    tree = tree_of(tmp_path / "tree", test("hangs", "exec sleep 60"))
    (tree / "DartConfiguration.tcl").write_text("TimeOut: 2\n")
    result = ours(tree, "--timeout-scale=0.1", expect=1).results["hangs"]
    assert "timed out after 0.2 s" in result["message"]
    (tree / "CTestConfiguration.ini").write_bytes(b"# TimeOut: 9\r\n  TimeOut: 1\r\n")
    result = ours(tree, "--timeout-scale=0.1", expect=1).results["hangs"]
    assert "timed out after 0.1 s" in result["message"]


def test_a_failure_repeats_whatever_its_name(tmp_path):
    names = ["Case<ns::T>, [tag]", "[first]", "twin"]
    tests = [test(name, 'echo "$V"; exit 4', ENVIRONMENT="V=a b", LABELS="x") for name in names]
    tree = tree_of(tmp_path / "tree", *tests, 'subdirs("sub")\n')
    tree_of(tree / "sub", test("twin", "exit 4", LABELS="x"))
    finished = ours(tree, "--label=x", "-k", "ns::T or first or twin", expect=1)
    assert "4 failed" in finished.stdout
    for result in finished.results.values():
        assert result["exit_code"] == 4
        assert "\n1 failed in" in run("sh", "-c", result["repeat"], expect=1).stdout
    script = f"{finished.results[names[0]]['folder']}/repeat.sh"
    assert run(script, expect=4).stdout == "a b\n"


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "is not a folder"),
        ("", "finds no tests"),
        ("add_test(", "listing the tests"),
        ("add_test(a NOT_AVAILABLE)\nadd_test(b true)", "name another with --ctest-config"),
        (test("b", "true", DEPENDS="c") + test("c", ":", DEPENDS="b"), "wait for one another"),
    ],
)
def test_a_tree_that_cannot_be_listed_is_refused(tmp_path, files, cause):
    tree = tmp_path / "tree" if files is None else tree_of(tmp_path / "tree", files)
    shown = rocmtest("run", "--ctest", tree, cwd=tmp_path, expect=4).stdout
    assert cause in shown and "Traceback" not in shown


def test_a_configuration_can_be_named(tmp_path):
    text = 'if(CTEST_CONFIGURATION_TYPE STREQUAL "Debug")\nadd_test(a true)\nelse()\n'
    tree = tree_of(tmp_path / "tree", text, "add_test(a NOT_AVAILABLE)\nendif()\n")
    assert verdicts(ours(tree, "--ctest-config=Debug").results) == {"a": "passed"}


def test_a_machine_without_ctest_is_told_so(tmp_path, run_suite, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    monkeypatch.setattr("sysconfig.get_path", lambda name: "/nowhere")
    result = run_suite(f"--ctest={tree_of(tmp_path / 'theirs', test('a', 'true'))}")
    assert result.ret == 4
    result.stderr.fnmatch_lines(["*listed by ctest, which is not on PATH*"])


@pytest.mark.parametrize("custom", ["CTestCustom.cmake", "CTestCustom.ctest"])
def test_what_a_trees_scripts_set_reaches_its_tests(tmp_path, custom):
    tree = tree_of(
        tmp_path / "tree",
        'set(ENV{A} "one\\ntwo")\nunset(ENV{GONE})\nsubdirs(below)\n',
        test("from the test file", '[ "$A" = "$(printf "one\\ntwo")" ]'),
        test("from the custom file", '[ "$B" = 2 ]'),
        test("unset", '[ "${GONE-no}" = no ]'),
        test("configuration", '[ "$CMAKE_CONFIG_TYPE" = Debug ]'),
        test("negative timeout", "sleep 0.1", TIMEOUT=-1),
        test("ignored", "false"),
        "add_test(bare ./script)\n",
    )
    tree_of(tree / "below", test("relative", "[ -f ../script ]", WORKING_DIRECTORY="below"))
    (tree / "script").write_text("exit 0\n")
    (tree / "script").chmod(0o755)
    (tree / custom).write_text(
        "set(ENV{B} 2)\nset(CTEST_CUSTOM_TESTS_IGNORE ignored)\n"
        'list(APPEND CTEST_CUSTOM_POST_TEST "touch cleaned")\n'
    )
    finished = ours(tree, "--ctest-config=Debug", env={"GONE": 1}, expect=0)
    assert (tree / "cleaned").exists()
    assert verdicts(finished.results) == ctest_verdicts(tree, "-C", "Debug", env={"GONE": 1})
    assert len(finished.results) == 7


def test_a_test_lasts_while_a_descendant_holds_its_output(tmp_path):
    tree = tree_of(
        tmp_path / "tree",
        test("complains late", "(sleep 1.5; echo bad) & true", **{FAIL: "bad"}),
        test("holds on", "sleep 5 & true", TIMEOUT=0.5),
        test("lets go", "sleep 5 >/dev/null 2>&1 & true", TIMEOUT=3),
    )
    expected = {"complains late": "failed", "holds on": "failed", "lets go": "passed"}
    assert verdicts(ours(tree, "-n3").results) == ctest_verdicts(tree, "-j3") == expected


def test_last_failures_are_remembered_for_each_tree(tmp_path):
    first = tree_of(tmp_path / "first", test("a", "false"), test("b", "true"))
    second = tree_of(tmp_path / "second", test("a", "true"), test("b", "false"))
    ours(first, expect=1), ours(second, expect=1)
    assert ours(first, "--lf").results.keys() == {"a"}
    assert ours(second, "--lf").results.keys() == {"b"}
