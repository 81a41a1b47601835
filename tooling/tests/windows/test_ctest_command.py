"""`rocmtest ctest` and `rocmtest ctest-dir`, from the wheel and from the .pyz."""

import json
import os
import sys
from xml.etree import ElementTree

from support import run, write_files
from windows.machines import add_test

PRESETS = {
    "version": 6,
    "configurePresets": [{"name": "win", "binaryDir": "${sourceDir}/tree"}],
    "testPresets": [
        {
            "name": "win",
            "configurePreset": "win",
            "environment": {"Greeting": "${hostSystemName}${pathListSep}$penv{Greeting}"},
            "filter": {"exclude": {"label": "slow"}},
        }
    ],
}
#: As TheRock's scripts do, it starts ctest by its bare name and with no shell.
SCRIPT = "import subprocess, sys; sys.exit(subprocess.call(['ctest', *sys.argv[1:]]))"


def test_a_script_that_calls_ctest_by_name(user, here, stand_in):
    tests = [
        add_test("größe", stand_in, "variable", "Greeting"),
        add_test("slow", stand_in, "crash", LABELS="slow"),
        add_test("crashes", stand_in, "crash"),
        add_test("other", stand_in, "crash"),
    ]
    files = {"tree/CTestTestfile.cmake": "".join(tests), "CMakePresets.json": json.dumps(PRESETS)}
    write_files(here, {name: text.encode() for name, text in files.items()})
    path = os.pathsep.join([user("ctest-dir").strip(), os.environ["PATH"]])

    def ctest(*words, expect):
        env = {"PATH": path, "Greeting": "x"}
        return run(sys.executable, "-c", SCRIPT, *words, env=env, expect=expect).stdout

    assert "Total Tests: 3" in ctest("--preset", "win", "-N", expect=0)
    words = ("--preset", "win", "-R", "^gr|crash", "-V", "-j2", "--output-junit", "j.xml")
    shown = ctest(*words, "--timeout-scale=2", expect=8)
    assert "1: Windows;x\n" in shown and "3 - crashes (SEGFAULT)" in shown
    cases = ElementTree.parse(here / "tree/j.xml").findall("testcase")
    assert [(c.get("name"), c.get("status")) for c in cases] == [
        ("größe", "run"),
        ("crashes", "fail"),
    ]
    again = user("ctest", "--test-dir", "tree", "--rerun-failed", "-T", "Test", expect=8)
    assert "1 tests failed out of 1" in again and list(here.glob("tree/Testing/*/Test.xml"))
