"""Runs one command line under the real ctest and under ours, and reads what each left."""

import os
import re
import shutil
import sys
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ctest.trees import test
from support import run

OURS = (sys.executable, "-m", "rocmtest", "ctest")
_RESULT = re.compile(r"(?m)Test +#(\d+): (.*?) \.+ *(?:\*\*\*)?(Passed|\w[\w ]*?) +\d+\.\d\d sec$")
_LISTED = re.compile(r"(?m)^\t *\d+ - .* \([\w ]+\)")


class Seen(NamedTuple):
    status: int
    shown: str
    #: What the tests that `noting` made have written, in its order.
    starts: list[str]

    @property
    def lines(self):
        """Each test's number, name and verdict."""
        return sorted(_RESULT.findall(self.shown))

    @property
    def closing(self):
        """CMake 4 leaves out the count of failures if it is 0."""
        counts = re.findall(r"(?m)^\d+% tests passed.*|\(\d+ tests?\)$", self.shown)
        return [each.replace(", 0 tests failed", "") for each in counts] + _LISTED.findall(
            self.shown
        )


def noting(name, then=":", *, note=None, **properties):
    return test(name, f'echo "{note or name}" >>"$STARTS"; {then}', **properties)


def started(program, folder, *words, env=None, expect=None):
    notes = Path(folder, "starts")
    notes.write_text("")
    finished = run(
        *program, *words, cwd=folder, env={"STARTS": notes, **(env or {})}, expect=expect
    )
    assert "Traceback" not in finished.stdout, finished.stdout
    return Seen(finished.returncode, finished.stdout, notes.read_text().splitlines())


def ours(folder, *words, **options):
    return started(OURS, folder, *words, **options)


def theirs(folder, *words, **options):
    return started(["ctest"], folder, *words, **options)


def forget_runs(tree):
    shutil.rmtree(tree / "Testing", ignore_errors=True)


def junit_cases(path):
    cases = ElementTree.parse(path).getroot().findall("testcase")
    os.unlink(path)
    return [
        (
            case.get("name"),
            case.get("classname"),
            case.get("status"),
            [each.attrib for each in case.iter("property")],
            case.findtext("system-out") if case.get("status") == "run" else "",
        )
        for case in cases
    ]
