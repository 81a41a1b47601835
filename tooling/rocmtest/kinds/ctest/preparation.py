"""Runs the commands that a tree's CTestCustom.cmake asks for before any test."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.process import CannotStart
from rocmtest.process.conventions import split_words

_SHOWN_BYTES = 4096


class Preparation:
    def __init__(self, root: Path, lines: Sequence[str]) -> None:
        self._root, self._lines = root, lines
        self._fault: str | None = None
        self._lock = threading.Lock()

    def fault(self, sandbox: Sandbox, env: Mapping[str, str]) -> str:
        """Returns the commands' fault, if any.

        The first test to ask runs them, while others wait.
        """
        with self._lock:
            if self._fault is None:
                aside = sandbox.aside("preparation", None)
                faults = (self._run(line, aside, env) for line in self._lines)
                self._fault = next(filter(None, faults), "")
            return self._fault

    def _run(self, line: str, sandbox: Sandbox, env: Mapping[str, str]) -> str:
        name = f"the tree's CTEST_CUSTOM_PRE_TEST command `{line}`"
        try:
            words = split_words(line)
            finished = sandbox.run(
                words, env=env, inherit=False, cwd=self._root, like_ctest=True, linger=True
            )
        except (ValueError, CannotStart) as error:
            return f"{name} could not start: {error}"
        said = finished.log.excerpt(_SHOWN_BYTES)
        return "" if finished.ok else f"{name} {finished.ending}\n{said}".rstrip()
