"""Lets ctest read a tree's scripts from a folder of ours, and records their side effects."""

import ast
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.kinds.ctest.testfiles import TESTFILE, TreeFacts
from rocmtest.workspace.cmake import quoted

#: ctest reads the first that exists.
_CUSTOM = ("CTestCustom.cmake", "CTestCustom.ctest")
BEFORE, AFTER = "CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST"
#: These say how much of a test's output CTest's XML files hold.
_OUTPUT_SETTINGS = (
    *(f"CTEST_CUSTOM_MAXIMUM_{which}_TEST_OUTPUT_SIZE" for which in ("PASSED", "FAILED")),
    "CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION",
)
_PRINT_ENVIRONMENT = "print(ascii(dict(__import__('os').environ)))"
_IGNORED = "CTEST_CUSTOM_TESTS_IGNORE"
_RESOURCES = "CTEST_RESOURCE_SPEC_FILE"


@dataclass(frozen=True)
class ScriptEffects:
    """The side effects of a tree's scripts.

    For example, `set(ENV{NAME} ...)` reaches every test.
    """

    variables: dict[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    #: The command lines to run before the first test, and those to run after the last.
    preparation: tuple[str, ...] = ()
    cleanup: tuple[str, ...] = ()
    #: The names of the tests that CTest leaves out.
    ignored: tuple[str, ...] = ()
    #: The path of the resource file, as the tree writes it.
    resource_file: str = ""


def write_stand_in(folder: Path, tree: Path, facts: TreeFacts, prelude: Sequence[str] = ()) -> None:
    """Writes the files that make ctest read the tree from `folder`, after the `prelude`."""

    def note_environment(name: str) -> str:
        command = " ".join(map(quoted, (sys.executable, "-I", "-S", "-c", _PRINT_ENVIRONMENT)))
        return f"execute_process(COMMAND {command} OUTPUT_FILE {quoted(folder / name)})"

    custom = next((tree / name for name in _CUSTOM if (tree / name).is_file()), None)
    first = [f"include({quoted(custom)})"] if custom else []
    then = [*prelude, f"subdirs({quoted(tree)})"]
    then += [f'file(WRITE {quoted(folder / _RESOURCES)} "${{{_RESOURCES}}}")']
    then += [f"unset({_RESOURCES})"]  # ctest would look for a relative path from our folder.
    first += [
        f'file(WRITE {quoted(folder / name)} "${{{name}}}")' for name in (BEFORE, AFTER, _IGNORED)
    ]
    first += [f'file(WRITE {quoted(folder / n)} "${{{n}}}")' for n in _OUTPUT_SETTINGS if custom]
    if custom or facts.may_set_variables:
        first, then = [note_environment("before"), *first], [*then, note_environment("after")]
    _write(folder, first, then)


def write_part(folder: Path, tests: str, effects: ScriptEffects) -> None:
    """Writes a test file that has these tests, and the PATH that the tree's scripts have set."""
    path = effects.variables.get("PATH")
    _write(folder, [], [f"set(ENV{{PATH}} {quoted(path)})" if path else "", tests])


def _write(folder: Path, custom: Sequence[str], tests: Sequence[str]) -> None:
    for name, lines in ((_CUSTOM[0], custom), (TESTFILE, tests)):
        (folder / name).write_bytes(os.fsencode("\n".join([*lines, ""])))


def effects_in(folder: Path) -> ScriptEffects:
    before, after = (ast.literal_eval(_text(folder / n) or "{}") for n in ("before", "after"))
    return ScriptEffects(
        dict(after.items() - before.items()),
        tuple(before.keys() - after.keys()),
        _list_in(folder / BEFORE),
        _list_in(folder / AFTER),
        _list_in(folder / _IGNORED),
        _text(folder / _RESOURCES),
    )


def output_settings_in(folder: Path) -> dict[str, str]:
    return {name: _text(folder / name) for name in _OUTPUT_SETTINGS}


def _list_in(path: Path) -> tuple[str, ...]:
    return tuple(filter(str.strip, _text(path).split(";")))


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
