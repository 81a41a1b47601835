"""Starts pytest for a `rocmtest run` that the direct door cannot take."""

import gc
import shlex
import sys
from collections.abc import Sequence
from typing import Any

import pytest

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.cli._places import Places
from rocmtest.run.guarding import Watch
from rocmtest.workspace.project import ProjectError

_USUAL_THRESHOLDS = (700, 10, 10)
_INSTEAD_OF_CTESTS_FLAGS = {
    "-j": "-n N",
    "--parallel": "-n N",
    "-R": "-k WORDS",
    "-E": "-k 'not WORDS'",
    "-L": "--label REGEX",
    "-LE": "--exclude-label REGEX",
    "-C": "--ctest-config NAME",
    "-N": "--collect-only",
    "--test-dir": "--ctest DIR",
    "--timeout": "--ctest-timeout SECONDS",
    "--rerun-failed": "--lf",
    "--output-junit": "--junit-xml FILE",
    "--output-on-failure": "nothing: failures always show their output",
}


class _ProgramName:
    """Sets the program's name, which pytest would show as `pytest.main()` in its usage."""

    def pytest_addoption(self, parser: Any) -> None:
        parser.optparser.prog = "rocmtest run"


class _GarbageCollector:
    """Turns the garbage collector on again if there are Python tests, which make garbage."""

    def pytest_collection_finish(self, session: Any) -> None:
        gc.freeze()
        if not all(hasattr(item, "spec") for item in session.items):
            gc.set_threshold(*_USUAL_THRESHOLDS)

    def pytest_sessionfinish(self, session: Any) -> None:
        """Skips pytest's ten final searches for garbage, unless a Python test ran here."""
        if all(hasattr(item, "spec") for item in session.items):
            gc.freeze()


def run_pytest(words: Sequence[str], places: Places, entry_point: EntryPoint, watch: Watch) -> int:
    ours = [*entry_point.pytest_args, "-p", "rocmtest.plugin", *places.pytest_args]
    if not any(word.endswith("no:cacheprovider") for word in words):
        ours += ["-o", f"cache_dir={places.cache}"]
    ours += ["-o", f"rocmtest_suites={places.suites}"]
    if not places.names_own_tests:
        if not (ini := places.suites / "pytest.ini").is_file():
            raise ProjectError(f"{ini} is missing; a file with the line [pytest] will do")
        ours += ["-c", str(ini), f"--rootdir={places.suites}", "-o", "rocmtest_run=true"]
    # This is last, since the plugin takes what follows it for the user's arguments.
    ours += ["-o", f"rocmtest_launcher={shlex.join(entry_point.launcher)}"]
    theirs = ["--help" if word == "--pytest-help" else word for word in words]
    plugins = [watch, _ProgramName(), *([_GarbageCollector()] if entry_point.owns_process else [])]
    status = pytest.main([*ours, *theirs], plugins)
    for flag, instead in (
        _INSTEAD_OF_CTESTS_FLAGS.items() if status == pytest.ExitCode.USAGE_ERROR else ()
    ):
        if any(word.rstrip("0123456789") == flag for word in words):
            print(f"For ctest's {flag}, give {instead}", file=sys.stderr)
    return status
