"""Test presets, under the real ctest and under ours."""

import json

import pytest

from ctest.trees import tree_of
from ctest_command.both import junit_cases, noting, ours, theirs
from support import run, write_files

SEES = 'echo "$A|$B|$C|$D|$E|$CMAKE_CONFIG_TYPE" >>"$STARTS"'
BASE = {
    "version": 6,
    "configurePresets": [
        {
            "name": "base",
            "hidden": True,
            "generator": "Ninja",
            "binaryDir": "${sourceDir}/out/${presetName}$env{SUFFIX}",
            "environment": {"A": "${presetName} $env{B}", "B": "of configure", "SUFFIX": "-1"},
        }
    ],
    "testPresets": [
        {
            "name": "loud",
            "hidden": True,
            "output": {"outputOnFailure": True, "outputJUnitFile": "${presetName}.xml"},
            "environment": {"C": "${fileDir}${pathListSep}$penv{C}", "D": "first parent"},
            "filter": {"exclude": {"label": "slow"}},
        },
        {
            "name": "few",
            "hidden": True,
            "environment": {"D": "second parent", "E": "gone"},
            "filter": {"include": {"name": "^t[0-9]$"}, "exclude": {"name": "3", "label": "x"}},
            "execution": {"repeat": {"mode": "until-pass", "count": 2}},
        },
    ],
}
OWN = {
    "version": 6,
    "include": ["more/base.json"],
    "configurePresets": [{"name": "dev", "inherits": "base"}],
    "testPresets": [
        {
            "name": "dev",
            "configurePreset": "dev",
            "inherits": ["loud", "few"],
            "configuration": "Debug",
            "environment": {"B": "${generator} ${dollar}{x} $HOME ${sourceDirName}", "E": None},
        },
        {"name": "off", "inherits": "dev", "condition": {"type": "const", "value": False}},
        {"name": "list", "inherits": "dev", "execution": {"showOnly": "human"}},
    ],
}
USERS = {
    "version": 6,
    "testPresets": [
        {
            "name": "mine",
            "inherits": "dev",
            "inheritConfigureEnvironment": False,
            "filter": {"include": {"index": {"start": 1, "end": 1, "specificTests": [3]}}},
            "execution": {"jobs": 1, "timeout": 100, "stopOnFailure": True},
        }
    ],
}


@pytest.fixture
def source(tmp_path):
    files = {"more/base.json": BASE, "CMakePresets.json": OWN, "CMakeUserPresets.json": USERS}
    write_files(
        tmp_path, {name: json.dumps(text).encode("utf-8-sig") for name, text in files.items()}
    )
    tests = [noting("t1", SEES), noting("t2", "echo wrong sum; exit 1"), noting("t3"), noting("t4")]
    tree_of(tmp_path / "out/dev-1", *tests, noting("t5", LABELS="slow"), noting("other"))
    return tmp_path


@pytest.mark.parametrize("words", [["--preset", "dev", "-E", "4"], ["--preset=mine"]])
@pytest.mark.measured
def test_inheritance_and_macros(source, words):
    env, junit = {"C": "outside", "E": "kept"}, source / "out/dev-1"
    real = theirs(source, *words, env=env)
    real_cases = junit_cases(path := next(junit.glob("*.xml")))
    seen = ours(source, *words, env=env)
    assert (seen.status, seen.starts, seen.closing) == (real.status, real.starts, real.closing)
    assert "|first parent|kept|Debug" in seen.starts[1]
    assert ("wrong sum" in seen.shown) == ("wrong sum" in real.shown)
    assert junit_cases(path) == real_cases


def test_a_failure_repeats_with_the_presets_variables(source):
    tree_of(source / "out/dev-1", noting("t1", 'echo "D is $D"; exit 3'))
    lines = ours(source, "--preset=dev", expect=8).shown.splitlines()
    script = next(line for line in lines if line.startswith("without rocmtest: "))
    for command in (script.partition(": ")[2], lines[lines.index(script) + 1]):
        again = run(command, shell=True, env={"STARTS": "/dev/null"}, expect=None)
        assert again.returncode and "D is first parent" in again.stdout


def test_a_preset_that_cannot_be_used_or_only_lists(source):
    refused = ours(source, "--preset", "off", expect=4)
    assert "'off'" in refused.shown and '"mine"' in refused.shown and not refused.starts
    listed = ours(source, "--preset", "list", expect=0)
    assert "Total Tests: 3" in listed.shown and not listed.starts
