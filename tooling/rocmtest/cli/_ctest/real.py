"""Finds and starts the real ctest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.process.warden import status_of
from rocmtest.workspace.cmake import cache_of, find_program

#: This file marks a folder that `rocmtest ctest-dir` has made.
MARK = "made-by-rocmtest"
#: This variable holds the last command that we gave to `ctest`. It detects a `ctest` script that
#: calls us back.
_ASKED = "ROCMTEST_ASKED_CTEST"
_SECONDS = 120.0


def path_without_ours() -> str:
    """Returns a PATH on which `ctest` is the real one, both for us and for the tests."""
    folders = os.environ.get("PATH", os.defpath).split(os.pathsep)
    return os.pathsep.join(each for each in folders if not os.path.isfile(os.path.join(each, MARK)))


class RealCTest:
    def __init__(self, tree: Path) -> None:
        self._tree = tree

    def run(self, words: Sequence[str]) -> int:
        command, env = self._command(words)
        return status_of(process.run_in_view(command, env=env))

    def check_preset(self, name: str, words: Sequence[str]) -> None:
        """Lets ctest validate the preset files, and the conditions that may disable a preset."""
        said = self._ask([*words, "--list-presets"])
        if f'  "{name}"' not in said:
            raise SettingError(
                f"{Path.cwd()} has no test preset {name!r} that can be used here\n{said}".rstrip()
            )

    def version(self) -> str:
        found = re.search(r"version (\S+)", self._ask(["--version"]))
        return found[1] if found else "unknown"

    def _ask(self, words: Sequence[str]) -> str:
        command, env = self._command(words)
        finished, said = process.capture(command, timeout=_SECONDS, env=env)
        if not finished.ok:
            raise SettingError(f"`ctest {' '.join(words)}` {finished.ending}:\n{said.strip()}")
        return said

    def _command(self, words: Sequence[str]) -> tuple[list[str], dict[str, str]]:
        program = find_program("ctest", cache_of(self._tree), Settings.read())
        if not program:
            raise SettingError(
                "this needs CMake's own ctest, which is not on PATH; "
                "install CMake, for instance with `pip install cmake`"
            )
        if os.environ.get(_ASKED) == (asked := ascii([os.getcwd(), *words])):
            raise SettingError(
                f"{program} starts rocmtest, which needs CMake's own ctest; "
                "remove it, and put the folder that `rocmtest ctest-dir` prints on PATH"
            )
        return [program, *words], {**os.environ, _ASKED: asked}
