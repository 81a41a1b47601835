"""Reads a few facts directly from a tree's CTestTestfile.cmake files.

Asking ctest would start a program, and would need ctest to be installed.
"""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

TESTFILE = "CTestTestfile.cmake"
_SUBDIRECTORY = re.compile(rb'(?m)^subdirs\("((?:[^"\\]|\\.)*)"\)')
_INCLUDE = re.compile(rb"(?i)include\s*\(\s*(?:\"([^\"$\\]+)\"\s*\))?")
_NOT_PLAINLY_OURS = re.compile(
    rb"""(?mx) ^[ ]*(?!
        [ ] | \# | $ | subdirs\(" | if\(CTEST_CONFIGURATION_TYPE | endif\(\)
      | add_test\(.*(?:/bridge\.py"[ ]"run-\w+"|/shipped/tooling/cmake/run_hit\.py")
      | set_tests_properties\(.*[ ]PROPERTIES[ ]+SKIP_RETURN_CODE[ ]"77"
        (?:[ ]_\w+[ ]"[^"]*")*[ ]_BACKTRACE_TRIPLES
    )"""
)


def texts_of(tree: Path) -> Iterator[bytes]:
    folders, seen = [tree], set()
    while folders:
        folder = folders.pop().resolve()
        if folder not in seen and (folder / TESTFILE).is_file():
            seen.add(folder)
            yield (text := (folder / TESTFILE).read_bytes())
            names = (re.sub(rb"\\(.)", rb"\1", name) for name in _SUBDIRECTORY.findall(text))
            folders += (folder / os.fsdecode(name) for name in names)


class TreeFacts(NamedTuple):
    #: About how often properties are set.
    property_calls: int
    may_set_variables: bool
    #: Whether some test may not be available in the configuration under test.
    may_lack_config: bool


def facts_of(tree: Path) -> TreeFacts:
    """Reads the facts. It follows includes that name a file literally, as discovered cases do."""
    texts, seen, is_complete = list(texts_of(tree)), set(), True
    for text in texts:
        for name in _INCLUDE.findall(text) if b"include" in text.lower() else ():
            is_complete &= os.path.isabs(name) and os.path.isfile(name)
            if name not in seen and os.path.isabs(name) and os.path.isfile(name):
                seen.add(name)
                texts.append(Path(os.fsdecode(name)).read_bytes())
    return TreeFacts(
        sum(text.lower().count(b"set_tests_properties") for text in texts),
        not is_complete or any(b"ENV{" in text for text in texts),
        any(b"NOT_AVAILABLE" in text for text in texts),
    )


def may_have_foreign_tests(tree: Path) -> bool:
    """Returns False if the tree has only rocmtest's own tests, exactly as they were registered."""
    return any(map(_NOT_PLAINLY_OURS.search, texts_of(tree)))


def kind_of_ours(command: Sequence[str]) -> str | None:
    """Returns the kind of the test that this command runs, if rocmtest registered it with CTest."""
    match command[2:4]:
        case [script, *_] if script.endswith("/shipped/tooling/cmake/run_hit.py"):
            return "hit"
        case [script, "run-hit" | "run-gtest" | "run-catch2" as action] if script.endswith(
            "/bridge.py"
        ):
            return action.removeprefix("run-")
    return None
