"""What an earlier release stored or offered still works."""

import json
import sys
from pathlib import Path

from rocmtest.kinds.hit.steps import step_id
from support import REPOSITORY, rocmtest, run, write_files


def test_results_of_format_1_merge_whole(tmp_path):
    shards = sorted(Path(__file__).parent.glob("version-1/shard-*.json"))
    assert (
        "1 failed, 1 skipped"
        in rocmtest("report", "merge", *shards, "-o", tmp_path, expect=1).stdout
    )
    merged = json.loads((tmp_path / "results.json").read_text())
    stored = [result for path in shards for result in json.loads(path.read_text())["results"]]
    assert merged["format"] == 3 and not merged["faults"]
    for old, new in zip(stored, merged["results"], strict=True):
        assert new.pop("attempts") == [{**each, "endings": []} for each in old.pop("attempts")]
        assert new.items() >= old.items()


def test_the_ctest_command_in_trees_of_release_0_1(tmp_path):
    source = "/*\n * BUILD: %t %s\n * RUN: %t\n */\nint main(void) { return 127; }\n"
    write_files(tmp_path, {"src/a.c": source})
    rocmtest("build", "--platform=host", "--hit=src", cwd=tmp_path)
    bridge = (sys.executable, "-S", REPOSITORY / "tooling/cmake/bridge.py", "run-hit")
    test = ("directed_tests", step_id("directed_tests/a.tst"))
    assert "skipped" in run(*bridge, tmp_path / "build", *test, expect=77).stdout


def test_the_plugins_names_of_release_0_1(pytester, run_suite):
    pytester.makeconftest(
        """
        from rocmtest.plugin.attempt import notes_of
        from rocmtest.plugin.context import context_of
        from rocmtest.plugin.programs import programs_of
        from rocmtest.plugin.results import gatherer_of

        def pytest_runtest_call(item):
            programs_of(item).run(["touch", context_of(item.config).subject.root / "ran"])

        def pytest_runtest_logreport(report):
            print("folder", notes_of(report).get("folder"))

        def pytest_terminal_summary(config):
            print("gathered", [result.id for result in gatherer_of(config).results])
        """
    )
    pytester.makepyfile(test_a="def test_it(): pass")
    run_suite().stdout.fnmatch_lines(["*folder /*/test_it", "gathered ?'test_a.py::test_it'?"])
