"""Runs the commands that a tree's CTestCustom.cmake asks for before and after its tests."""

import threading
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.ctest.scripts import AFTER, BEFORE, ScriptEffects
from rocmtest.process import CannotStart
from rocmtest.process.conventions import split_words

_SHOWN_BYTES = 4096


class CustomCommands:
    def __init__(self, root: Path, effects: ScriptEffects) -> None:
        self._root, self._effects = root, effects
        #: This is None until a test has asked for the commands that come before it.
        self._fault: str | None = None
        self._lock = threading.Lock()

    @property
    def is_cleanup_due(self) -> bool:
        """Says whether `after` must be called. As in CTest, a failure of `before` cancels it."""
        return bool(self._effects.cleanup) and self._fault == ""

    def before(self, sandbox: Sandbox, env: Mapping[str, str]) -> str:
        """Returns the commands' fault, if any. The first test runs them, while the others wait."""
        with self._lock:
            if self._fault is None:
                aside = sandbox.aside("preparation", None)
                self._fault = self._run(BEFORE, self._effects.preparation, aside, env)
            return self._fault

    def after(self, sandbox: Sandbox, env: Mapping[str, str]) -> str:
        """Runs the commands that follow the last test, and returns their fault, if any."""
        self._fault = None
        return self._run(AFTER, self._effects.cleanup, sandbox, env)

    def _run(
        self, setting: str, lines: Sequence[str], sandbox: Sandbox, env: Mapping[str, str]
    ) -> str:
        for line in lines:
            name = f"the tree's {setting} command `{line}`"
            try:
                words = split_words(line)
                finished = sandbox.run(
                    words, env=env, inherit=False, cwd=self._root, like_ctest=True, linger=True
                )
            except (ValueError, CannotStart) as error:
                return f"{name} could not start: {error}"
            if not finished.ok:
                return f"{name} {finished.ending}\n{finished.log.excerpt(_SHOWN_BYTES)}".rstrip()
        return ""
