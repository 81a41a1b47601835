"""Has ctest read a tree's scripts from a folder of ours, and notes their side effects."""

import ast
import os
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.kinds.ctest.testfiles import TESTFILE, texts_of
from rocmtest.workspace.cmake import quoted

#: ctest reads the first that exists.
_CUSTOM = ("CTestCustom.cmake", "CTestCustom.ctest")
_COMMANDS = ("CTEST_CUSTOM_PRE_TEST", "CTEST_CUSTOM_POST_TEST")
_PRINT_ENVIRONMENT = "print(ascii(dict(__import__('os').environ)))"
_MAY_SET_VARIABLES = re.compile(rb"(?i)ENV\{|include\s*\(")


@dataclass(frozen=True)
class ScriptEffects:
    """`set(ENV{NAME} ...)` changes ctest's own environment, and so that of every test."""

    variables: dict[str, str] = field(default_factory=dict)
    unset: tuple[str, ...] = ()
    #: The names of the commands that CTest would run around all the tests.
    commands: tuple[str, ...] = ()


def write_stand_in(folder: Path, tree: Path) -> None:
    def note_environment(name: str) -> str:
        command = " ".join(map(quoted, (sys.executable, "-I", "-S", "-c", _PRINT_ENVIRONMENT)))
        return f"execute_process(COMMAND {command} OUTPUT_FILE {quoted(folder / name)})"

    custom = next((tree / name for name in _CUSTOM if (tree / name).is_file()), None)
    first, then = [f"include({quoted(custom)})"] if custom else [], [f"subdirs({quoted(tree)})"]
    first += [f'file(WRITE {quoted(folder / name)} "${{{name}}}")' for name in _COMMANDS]
    if custom or any(map(_MAY_SET_VARIABLES.search, texts_of(tree))):
        first, then = [note_environment("before"), *first], [*then, note_environment("after")]
    for name, lines in ((_CUSTOM[0], first), (TESTFILE, then)):
        (folder / name).write_bytes(os.fsencode("\n".join([*lines, ""])))


def effects_in(folder: Path) -> ScriptEffects:
    before, after = (ast.literal_eval(_text(folder / n) or "{}") for n in ("before", "after"))
    return ScriptEffects(
        dict(after.items() - before.items()),
        tuple(before.keys() - after.keys()),
        tuple(name for name in _COMMANDS if _text(folder / name).strip(" ;")),
    )


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
