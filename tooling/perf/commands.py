"""Running whole commands for a measurement."""

import os
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

ROCMTEST = (sys.executable, "-m", "rocmtest")


def environment(cwd: Path) -> dict[str, str]:
    """With a cache and locks of its own."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("ROCPROFSYS_")}
    # A checkout would otherwise be compiled at every start, unlike the packages that pip installed.
    env.pop("PYTHONDONTWRITEBYTECODE", None)
    return env | {"ROCMTEST_CACHE_DIR": str(cwd / "cache"), "ROCMTEST_LOCK_DIR": str(cwd / "locks")}


def command(*words: object, cwd: Path) -> Callable[[], None]:
    """An action that must succeed."""
    env = environment(cwd)

    def run() -> None:
        finished = subprocess.run(list(map(str, words)), cwd=cwd, env=env, capture_output=True)
        if finished.returncode:
            sys.exit(f"{words} failed:\n{(finished.stdout + finished.stderr)[-3000:].decode()}")

    return run
