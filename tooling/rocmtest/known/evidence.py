"""Works out what some runs show about one id or pattern of the config file."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from rocmtest.config.patterns import Matcher, Name
from rocmtest.kinds.base import STAND_IN
from rocmtest.known.runs import anchor_of, names_fitting
from rocmtest.model import (
    ANCHORS,
    CUT_SHORT,
    Outcome,
    Result,
    Run,
    path_in,
    split_pinned,
    unescaped,
)
from rocmtest.model.cases import cases_of
from rocmtest.model.scope import UNEXPECTED_PASS, Scope

#: A folder with one of these files has tests of that kind.
_SIGNS_OF_KINDS = {"CTestTestfile.cmake": "ctest", "config.yml": "benchmark"}
#: The start of a pattern that names its tests' file.
_WITH_FILE = re.compile(r"[^:]*\.py(::|$)")
_PYTHON_TESTS = re.compile(r"test_.*\.py|.*_test\.py")


class Evidence:
    """Indexes the tests of one run by the config file's names that match them."""

    def __init__(self, run: Run, scope: Scope, matcher: Matcher) -> None:
        self.scope, self.is_whole = scope, scope.is_whole and run.exit_status not in CUT_SHORT
        results = {result.id: result for result in run.results}
        tests = dict.fromkeys([*results, *run.not_started, *run.selected])
        #: The tests that each name matches, with their results. A test without a result has None.
        self.fitting: dict[Name, dict[str, Result | None]] = defaultdict(dict)
        for test in tests:
            for name in names_fitting(matcher, test):
                self.fitting[name][test] = results.get(test)
        for result in run.results:
            for case in cases_of(result):
                # A name that matches the whole test is judged by that test, and not by a case.
                for name in names_fitting(matcher, case.id):
                    own = self.fitting[name]
                    if result.id not in own and not has_failed(own.get(case.id)):
                        own[case.id] = case
        self.passed = {result.id for result in run.results if result.outcome is Outcome.PASSED}
        self.tests = {unescaped(split_pinned(test)[0]) for test in tests}
        #: The tests that may run a program of several cases, without naming them all.
        self.programs = [unescaped(split_pinned(t)[0]) for t in tests if _may_hold_cases(t)]
        #: The files, classes and programs that hold those tests.
        self.groups = {group for test in self.tests for group in _groups(test)}
        #: The groups whose tests could not be listed.
        self.unlisted = {
            result.id.removesuffix(f"::{STAND_IN}")
            for result in run.results
            if result.id.endswith(f"::{STAND_IN}") or not result.attempts
        }


class Folder:
    """The folder of the config file. It shows which tests exist besides those in the runs."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()

    @cached_property
    def test_files(self) -> set[str]:
        """Finds its Python test files, and the anchor of each kind of native test in it."""
        found = set()
        for parent, folders, names in os.walk(self.path):
            folders[:] = [f for f in folders if f[0] != "." and "pyvenv.cfg" not in names]
            found |= {ANCHORS[_SIGNS_OF_KINDS[name]] for name in names if name in _SIGNS_OF_KINDS}
            tests = (n for n in names if _PYTHON_TESTS.fullmatch(n) and not anchor_of(n))
            found |= {Path(parent, name).as_posix() for name in tests}
        return found


def passes_in(result: Result | None) -> int:
    if result and result.ending == UNEXPECTED_PASS:
        return 1
    return max(result.runs, 1) if result and result.outcome is Outcome.PASSED else 0


def has_failed(result: Result | None) -> bool:
    if not result:
        return False
    if result.ending == UNEXPECTED_PASS:  # Under --repeat its passes were counted as failures.
        return result.failures < result.runs
    is_quiet = result.outcome in (Outcome.PASSED, Outcome.SKIPPED)
    return not is_quiet or result.flaky or result.failures > 0


def lists_all(runs: Sequence[Evidence], name: Name, folder: Folder) -> bool:
    """Whether the runs include every test that the name could match."""
    fitted = {test for run in runs for test in run.fitting.get(name, ())}
    if fitted and (name.key == "ids" or {f"{unescaped(t)}$" for t in fitted} == {name.text}):
        return True
    whole = [run for run in runs if run.is_whole]
    start = unescaped(split_pinned(name.text)[0])
    start = start if name.key == "ids" else start.partition("*")[0].removesuffix("$")
    if "::" in start and path_in(start).endswith(".py"):
        # A test may be there in another form: by its cases, as one program, or for each GPU.
        if not fitted and any(start in run.tests or start in run.groups for run in runs):
            return False
        return any(_lists_around(run, start, folder) for run in whole)
    if not whole or any(run.unlisted for run in whole):
        return False
    wanted = list(folder.test_files)
    if fitted:  # A pattern that matches only native tests is not meant for Python tests.
        wanted = [p for p in wanted if not anchor_of(p)] if not all(map(anchor_of, fitted)) else []
    listed = {group for run in whole for group in run.groups if "::" not in group}
    return bool(listed) and all(_is_among(path, listed) for path in wanted)


def may_fit_unnamed_case(runs: Sequence[Evidence], name: Name) -> bool:
    """Says whether a pattern could match a case that a whole program has but did not name.

    Catch2 and doctest do not print the cases that pass, and no run keeps those that skip.
    """
    if name.key == "ids":  # An id spells out its program, which `lists_all` looks for.
        return False
    start, wildcard, _ = unescaped(name.text).partition("*")
    starts = (f"{program}::" for run in runs for program in run.programs)
    if not _WITH_FILE.match(start):
        return any(starts)
    return bool(wildcard) and any(start in each for each in starts)


def _may_hold_cases(test: str) -> bool:
    return path_in(test) in (ANCHORS["ctest"], ANCHORS["gtest"]) and test.count("::") == 1


def _lists_around(run: Evidence, test: str, folder: Folder) -> bool:
    """Says whether the run would have listed this test if it existed."""
    path, above = path_in(test), list(_groups(test))
    if any(group in run.tests or group in run.unlisted for group in above):
        return False
    if anchor_of(test):  # Another run may name another program, but a CTest tree is listed whole.
        by_ctest = path == ANCHORS["ctest"]
        return not run.groups.isdisjoint(above if by_ctest else above[1:] or above)
    if path in run.groups:
        return True
    files = (folder.path / group for group in run.groups if "::" not in group)
    is_there = (folder.path / path).exists() or any(_is_among(f, {path}) for f in folder.test_files)
    return not is_there and any(file.is_file() for file in files)


def _groups(test: str) -> Iterator[str]:
    parts = test.split("::")
    return ("::".join(parts[:length]) for length in range(1, len(parts)))


def _is_among(file: str, paths: set[str]) -> bool:
    """Says whether the file is one of these paths, which may start from any folder above it."""
    parts = file.split("/")
    return any("/".join(parts[start:]) in paths for start in range(len(parts)))
