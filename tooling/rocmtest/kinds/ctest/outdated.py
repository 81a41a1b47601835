"""Tells whether a test of someone else's build folder runs a program older than its sources."""

import contextlib
import functools
import os
import threading
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmtest.errors import RocmtestError
from rocmtest.process.conventions import program_at
from rocmtest.workspace import ninja
from rocmtest.workspace.outdated import inputs_of, why_outdated_in

#: Ninja reads the whole build for every question, and a tree may have thousands of programs.
_SECONDS_FOR_SINGLE_QUESTIONS = 10.0


class OutdatedPrograms:
    def __init__(self, tests_root: Path, commands: Sequence[Sequence[str]]) -> None:
        """`commands` are those of all its tests."""
        folders = (tests_root, *tests_root.parents)
        root = next((f for f in folders if (f / "CMakeCache.txt").is_file()), tests_root)
        self._inputs, self._commands = inputs_of(root), commands
        self._lock, self._ask_once = threading.Lock(), functools.cache(self._ask)
        self._seconds_left = _SECONDS_FOR_SINGLE_QUESTIONS

    def in_command(self, command: Sequence[str]) -> str:
        """Why one is."""
        if not self._inputs:
            return ""
        with self._lock, contextlib.suppress(RocmtestError):  # CTest needs no working build tool
            return next(filter(None, map(self._ask_once, self._paths_in(command))), "")
        return ""

    def _paths_in(self, command: Sequence[str]) -> Iterator[str]:
        """A launcher or a script may come before the program."""
        assert self._inputs
        inside = f"{self._inputs.build_dir}/"
        return (path for word in command if (path := word.rpartition("=")[2]).startswith(inside))

    @functools.cached_property
    def _why_any_is(self) -> str:
        assert self._inputs
        paths = {path for command in self._commands for path in self._paths_in(command)}
        programs = {each for p in filter(program_at, paths) for each in (p, os.path.realpath(p))}
        names = {os.path.relpath(program, self._inputs.build_dir) for program in programs}
        with contextlib.suppress(RocmtestError):
            return ninja.why_any_is_due(self._inputs, names)
        return ""

    def _ask(self, path: str) -> str:
        assert self._inputs
        is_ninja = self._inputs.generator.startswith("Ninja")
        if not program_at(path) or (is_ninja and not self._why_any_is):
            return ""
        if is_ninja and self._seconds_left <= 0:
            return f"its program may be one of those that are out of date: {self._why_any_is}"
        start = time.monotonic()
        try:
            return why_outdated_in(self._inputs, Path(self._inputs.build_dir), Path(path))
        finally:
            self._seconds_left -= time.monotonic() - start
