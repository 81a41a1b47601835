"""`rocmtest run`."""

import gc
import itertools
import os
import shlex
import sys
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.workspace.sources import suites_folder

_OUR_PATH_OPTIONS = (
    *("--output-dir", "--output-log", "--build-dir"),
    *("--gtest", "--ctest", "--test-config", "--durations-file", "--extended-config"),
    *("--emulate", "--wrapper", "--catch2", "--categories", "--gtest-filter"),
    *("--compare-with", "--rerun-from"),
)
_OPTIONS_THAT_NAME_NO_TEST = ("-k", "-m", "--ignore", "--deselect", "--label", "--exclude-label")


class _GarbageCollector:
    """What is imported and collected stays to the end, so searching it for garbage is in vain."""

    def __init__(self) -> None:
        self._thresholds = gc.get_threshold()
        gc.set_threshold(1_000_000)

    def pytest_collection_finish(self, session: Any) -> None:
        gc.freeze()
        if not all(hasattr(item, "spec") for item in session.items):  # Python tests make some
            gc.set_threshold(*self._thresholds)


@click.command(
    "run",
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def command(entry_point: EntryPoint | None, pytest_args: Sequence[str]) -> None:
    """Run the tests. Takes pytest's arguments."""
    from rocmtest.process import guard  # here, like pytest, so that listing subcommands is quick

    pytest_args = list(_with_paths_attached(pytest_args))
    entry_point = entry_point or EntryPoint()
    if entry_point.owns_process:
        guard.start()
    status = _run_pytest(entry_point, pytest_args)
    guard.end_with(status)
    sys.exit(status)


def _run_pytest(entry_point: EntryPoint, arguments: Sequence[str]) -> int:
    collector = _GarbageCollector()
    import pytest

    status: int = pytest.ExitCode.USAGE_ERROR
    try:
        status = pytest.main([*_own_arguments(entry_point, arguments), *arguments], [collector])
    except SettingError as error:
        error.exit_code = status
        raise
    except KeyboardInterrupt:
        status = pytest.ExitCode.INTERRUPTED
    finally:
        if status == pytest.ExitCode.USAGE_ERROR and "rocmtest.plugin.guarding" not in sys.modules:
            # It was refused before the plugin could do this.
            from rocmtest.distribute.old_reports import remove_those_of

            remove_those_of(arguments, Path.cwd(), entry_point.pyz)
    return status


def _with_paths_attached(arguments: Sequence[str]) -> Iterator[str]:
    """pytest looks for its root and its settings before it knows which words are our values."""
    words = iter(arguments)
    for word in words:
        if word == "--debug":  # pytest's own is still there as --debug=FILE
            yield from ("--debug-program", "--capture=no")
            continue
        value = next(words, None) if word in _OUR_PATH_OPTIONS else None
        yield word if value is None else f"{word}={value}"


def _own_arguments(entry_point: EntryPoint, pytest_args: Sequence[str]) -> list[str]:
    settings = Settings.read()
    suites = suites_folder(settings)
    ours = [*entry_point.pytest_args, "-p", "rocmtest.plugin"]
    ours += ["-o", f"cache_dir={settings.cache_dir / _cache_name(pytest_args)}"]
    ours += ["-o", f"rocmtest_suites={suites}"]
    if not _names_own_tests(pytest_args, suites):
        ours += ["-c", str(suites / "pytest.ini"), f"--rootdir={suites}", "-o", "rocmtest_run=true"]
    # Last, since the plugin takes what follows it for the user's arguments.
    return [*ours, "-o", f"rocmtest_launcher={shlex.join(entry_point.launcher)}"]


def _cache_name(arguments: Sequence[str]) -> str:
    """The tests of different CTest trees may have the same ids, so --lf must keep them apart."""
    named = (word.removeprefix("--ctest=") for word in arguments if word.startswith("--ctest="))
    trees = sorted({os.fsencode(os.path.realpath(os.path.expanduser(tree))) for tree in named})
    return f"pytest-{zlib.crc32(b':'.join(trees)):08x}" if trees else "pytest"


def _names_own_tests(arguments: Sequence[str], suites: Path) -> bool:
    """The user's own tests get their own pytest configuration, and ids relative to it."""
    for before, word in itertools.pairwise(["", *arguments]):
        if not word or word.startswith("-") or before in _OPTIONS_THAT_NAME_NO_TEST:
            continue
        path = Path(word.partition("::")[0]).resolve()
        if path.is_relative_to(suites.resolve()):
            continue
        if path.is_file() if path.suffix == ".py" else any(path.glob("**/test_*.py")):
            return True
    return False
