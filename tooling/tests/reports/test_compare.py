"""`report compare` and `--compare-with`."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from rocmtest.cli._commands import cli
from rocmtest.model import NO_SHARD_RAN_IT, Attempt, Ending, Origin, Outcome, Result, Run
from rocmtest.reports.compare import compare, is_worse
from rocmtest.reports.run_file import write_run
from rocmtest.reports.summary import findings


def run_of(outcomes, **more):
    results = (Result(test, Outcome(word), "why") for test, word in outcomes.items() if word)
    return Run(0, 1, more.pop("system", {}), tuple(results), 0, **more)


def changes(old, new):
    return [(change.kind, change.name, change.note) for change in compare(old, new).changes]


def report(*words, **options):
    return CliRunner().invoke(cli, ["report", *map(str, words)], catch_exceptions=False, **options)


@pytest.mark.parametrize(
    ("before", "now", "kinds", "worse"),
    [
        ("passed", "failed", ["failure"], True),
        ("skipped", "error", ["failure"], True),
        ("quarantined", "failed", ["failure"], True),
        (None, "failed", ["failure"], True),
        ("failed", None, ["vanished"], True),
        ("passed", "skipped", ["skip"], True),
        ("failed", "skipped", ["skip"], True),
        ("passed", "quarantined", ["excused"], False),
        ("error", "passed", ["fix"], False),
        ("xfailed", "passed", ["fix"], False),
        ("failed", "error", [], False),
        ("failed", "xfailed", [], False),
        ("skipped", "passed", [], False),
        (None, "skipped", [], False),
    ],
)
def test_each_change_of_outcome(before, now, kinds, worse):
    found = compare(run_of({"t": before}), run_of({"t": now}))
    assert ([change.kind for change in found.changes], is_worse(found)) == (kinds, worse)


def test_a_known_failure_that_has_become_a_crash():
    wrong = run_of({"t": "xfailed"})
    crashing = replace(wrong, results=(replace(wrong.results[0], signal="SIGILL"),))
    note = "xfailed as before, but now it ended with SIGILL"
    assert changes(wrong, crashing) == [("excused", "t", note)]
    assert changes(crashing, crashing) == changes(crashing, wrong) == []
    assert "t - it ended with SIGILL" in "".join(findings(crashing.results))


def test_a_module_stands_for_its_tests():
    whole, broken = run_of({"m.py::a": "passed"}), run_of({"m.py": "error", "gw0": "error"})
    assert [kind for kind, _, _ in changes(broken, whole)] == ["fix", "fix"]
    assert changes(whole, run_of({"m.py": "skipped"})) == [
        ("vanished", "m.py::a", "m.py skipped: why")
    ]
    unlisted, failing = run_of({"test_ctest.py": "error"}), run_of({"test_ctest.py::a": "failed"})
    assert [kind for kind, _, _ in changes(unlisted, failing)] == ["fix", "failure"]


def test_only_the_tests_of_other_shards_may_be_absent():
    old = run_of(dict.fromkeys(["ours", "theirs", "cut", "gone"], "passed"))
    shard = {"shard": (1, 2), "selected": ("ours", "theirs", "cut"), "not_started": ("cut",)}
    assert changes(old, run_of({"ours": "passed"}, **shard)) == [
        ("vanished", "cut", "it never started"),
        ("vanished", "gone", "it was not collected, or not selected"),
    ]
    merged = replace(
        old, results=(*old.results[1:], Result("ours", Outcome.ERROR, NO_SHARD_RAN_IT))
    )
    assert changes(old, merged) == [("vanished", "ours", "it never started")]


def test_slower_is_twice_as_long_and_a_second_more():
    def timed(*times):
        attempts = ((Attempt(0, seconds, "h", "w"),) for seconds in times)
        results = (Result(f"t{n}", Outcome.PASSED, attempts=a) for n, a in enumerate(attempts))
        return Run(0, 1, {}, tuple(results), 0)

    assert changes(timed(0.1, 10, 1, 5), timed(0.9, 19, 2, 50)) == [
        ("slower", "t3", "5.00 s -> 50.00 s"),
        ("slower", "t2", "1.00 s -> 2.00 s"),
    ]


def test_a_case_is_not_slower_for_leaving_its_batch():
    def timed(seconds, *endings):
        result = Result(
            "t", Outcome.PASSED, attempts=(Attempt(0, seconds, "h", "w", (), "", endings),)
        )
        return Run(0, 1, {}, (result,), 0, origin=Origin(build="b"))

    alone = Ending("t", 0, None, False, 3, None)
    assert changes(timed(0.01), timed(3, alone)) == []
    assert [kind for kind, _, _ in changes(timed(0.01, alone), timed(3, alone))] == ["slower"]


def test_what_changed_in_the_machine():
    old = run_of({}, system={"Machine": "a; b", "ROCm": "7.1"}, origin=Origin("c1", ci_run="1"))
    new = run_of({}, system={"Machine": "b; a", "ROCm": "7.2"}, origin=Origin("c2", ci_run="2"))
    assert changes(old, new) == [
        ("machine", "ROCm", "7.1 -> 7.2"),
        ("machine", "Commit", "c1 -> c2"),
    ]


def test_the_commands_and_the_step_summary(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    name = "t[a|b]\n# <img>"
    write_run(tmp_path / "old/results.json", run_of({name: "passed"}))
    write_run(tmp_path / "new.json", run_of({name: "failed"}))
    worse = report("compare", "old", "new.json", env={"GITHUB_STEP_SUMMARY": "compared.md"})
    assert worse.exit_code == 1 and "Worse: 1 newly failing" in worse.output
    assert "\n| t\\[a\\|b\\] # \\<img\\> | why |\n" in (tmp_path / "compared.md").read_text()
    better = report("compare", "new.json", "old", env={"GITHUB_STEP_SUMMARY": "no/such.md"})
    assert better.exit_code == 0 and "Fixed (1)" in better.stdout and "no/such.md" in better.stderr
    report("merge", "new.json", "--compare-with=old", env={"GITHUB_STEP_SUMMARY": "merged.md"})
    assert (tmp_path / "merged.md").read_text().endswith((tmp_path / "compared.md").read_text())
    assert "New failures (1)" in (tmp_path / "merged-results/report.html").read_text()
    for wrong, cause in [
        (".", "not the output folder"),
        ("merged.md", "damaged"),
        ("x", "x does not exist"),
    ]:
        refused = report("compare", wrong, "old")
        assert refused.exit_code == 2 and cause in refused.output


def test_a_run_compares_with_the_one_that_it_replaces(pytester, run_suite, monkeypatch):
    pytester.makepyfile(test_it="def test_a(): pass\ndef test_b(): pass")
    refused = run_suite("--output-dir=out", "--compare-with=out")
    assert refused.ret == 4 and "--compare-with" in refused.stderr.str()
    run_suite("--output-dir=out")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(pytester.path / "summary.md"))
    finished = run_suite("--output-dir=out", "--compare-with=out", "-k", "test_a")
    assert finished.ret == 0 and "Worse: 1 vanished" in finished.stdout.lines
    assert "test\\_b" in (pytester.path / "summary.md").read_text()
    stored = json.loads((pytester.path / "out/results.json").read_text())
    assert [change["name"] for change in stored["comparison"]["changes"]] == ["test_it.py::test_b"]
