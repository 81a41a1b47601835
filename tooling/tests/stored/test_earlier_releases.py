"""What an earlier release stored or offered still works."""

import json
from pathlib import Path

from support import rocmtest


def test_results_of_format_1_merge_whole(tmp_path):
    shards = sorted(Path(__file__).parent.glob("version-1/shard-*.json"))
    assert (
        "1 failed, 1 skipped"
        in rocmtest("report", "merge", *shards, "-o", tmp_path, expect=1).stdout
    )
    merged = json.loads((tmp_path / "results.json").read_text())
    stored = [result for path in shards for result in json.loads(path.read_text())["results"]]
    assert merged["format"] == 4 and not merged["faults"]
    for old, new in zip(stored, merged["results"], strict=True):
        added = {"endings": [], "output": "", "folder": None}
        assert new.pop("attempts") == [{**each, **added} for each in old.pop("attempts")]
        assert new.pop("checks") == [{**each, "ending": ""} for each in old.pop("checks")]
        assert new.items() >= old.items()


def test_the_plugins_documented_names(pytester, run_suite):
    pytester.makeconftest(
        """
        from rocmtest.plugin.attempt import notes_of, sandbox_of
        from rocmtest.plugin.context import context_of

        def pytest_runtest_call(item):
            sandbox_of(item).run(["touch", context_of(item.config).subject.root / "ran"])

        def pytest_runtest_logreport(report):
            print("folder", notes_of(report).get("folder"))
        """
    )
    pytester.makepyfile(test_a="def test_it(): pass")
    run_suite().stdout.fnmatch_lines(["*folder /*/test_it"])
