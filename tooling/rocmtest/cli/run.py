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
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.model import path_in
from rocmtest.workspace.project import Project, ProjectError
from rocmtest.workspace.sources import suites_folder
from rocmtest.workspace.tree import project_under_test

#: Those whose value might be taken for a path. The plugin is not yet loaded when this is needed,
#: so a selftest compares the two.
OPTIONS_WITH_TEXT = {
    *("--output-dir", "--output-log", "--build-dir", "--test-config", "--durations-file"),
    *("--gtest", "--gtest-arg", "--gtest-filter", "--catch2", "--catch2-arg"),
    *("--ctest", "--ctest-config", "--label", "--exclude-label", "--tier", "--categories"),
    *("--shard", "--compare-with", "--rerun-from", "--require", "--emulate", "--wrapper"),
    *("--gpu-pool", "--gpu-probe", "--expect-gpus", "--extended-config"),
    *("--slurm-partition", "--slurm-gpus", "--slurm-time", "--sbatch"),
    *("--python-versions", "--python-root-dirs"),
}
_FOR_CTESTS_FLAGS = {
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
_SLOTS_FOR_EACH_GPU = 16
_OPTIONS_THAT_NAME_NO_TEST = ("-k", "-m", "--ignore", "--deselect")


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
    if "--each-gpu" in pytest_args and "--debug-program" not in pytest_args:
        pytest_args.insert(0, f"-n{_SLOTS_FOR_EACH_GPU}")  # a later -n overrides it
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
    except RocmtestError as error:
        error.exit_code = status
        raise
    except KeyboardInterrupt:
        status = pytest.ExitCode.INTERRUPTED
    finally:
        if status == pytest.ExitCode.USAGE_ERROR and "rocmtest.plugin.guarding" not in sys.modules:
            # It was refused before the plugin could do this.
            from rocmtest.distribute.old_reports import remove_those_of

            remove_those_of(arguments, Path.cwd(), entry_point.pyz)
    for flag, ours in _FOR_CTESTS_FLAGS.items() if status == pytest.ExitCode.USAGE_ERROR else ():
        if any(word.rstrip("0123456789") == flag for word in arguments):
            click.echo(f"For ctest's {flag}, give {ours}", err=True)
    return status


def _with_paths_attached(arguments: Sequence[str]) -> Iterator[str]:
    """pytest looks for its root and its settings before it knows which words are our values."""
    words = iter(arguments)
    for word in words:
        if word == "--debug":  # pytest's own is still there as --debug=FILE
            yield from ("--debug-program", "--capture=no")
            continue
        value = next(words, None) if word in OPTIONS_WITH_TEXT else None
        yield word if value is None else f"{word}={value}"


def _own_arguments(entry_point: EntryPoint, pytest_args: Sequence[str]) -> list[str]:
    settings = Settings.read()
    project = _project(entry_point, pytest_args, settings)
    suites = project.tests if project else suites_folder(settings)
    ours = [*entry_point.pytest_args, "-p", "rocmtest.plugin"]
    ours += ["-o", f"cache_dir={settings.cache_dir / _cache_name(pytest_args, project)}"]
    ours += ["-o", f"rocmtest_suites={suites}"]
    if not _names_own_tests(pytest_args, suites, project):
        if not (ini := suites / "pytest.ini").is_file():
            raise ProjectError(f"{ini} is missing; a file with the line [pytest] will do")
        ours += ["-c", str(ini), f"--rootdir={suites}", "-o", "rocmtest_run=true"]
    # Last, since the plugin takes what follows it for the user's arguments.
    return [*ours, "-o", f"rocmtest_launcher={shlex.join(entry_point.launcher)}"]


def _project(
    entry_point: EntryPoint, arguments: Sequence[str], settings: Settings
) -> Project | None:
    *_, build_dir = None, *_paths_after("--build-dir", arguments)
    near = [Path(entry_point.pyz)] if entry_point.pyz else []
    near += [path for path in _paths(arguments) if _has_tests(path)]
    return project_under_test(settings, build_dir=build_dir, near=near)


def _cache_name(arguments: Sequence[str], project: Project | None) -> str:
    """Projects and CTest trees may have tests of the same ids, so --lf must keep them apart."""
    if trees := sorted(set(map(os.fsencode, _paths_after("--ctest", arguments)))):
        return f"pytest-{zlib.crc32(b':'.join(trees)):08x}"
    return f"pytest-of-{project.name}" if project else "pytest"


def _names_own_tests(arguments: Sequence[str], suites: Path, project: Project | None) -> bool:
    """The user's own tests get their own pytest configuration, and ids relative to it."""
    outside = (path for path in _paths(arguments) if not path.is_relative_to(suites.resolve()))
    return any(_has_tests(path) for path in outside if not (project and path == project.root))


def _has_tests(path: Path) -> bool:
    return path.is_file() if path.suffix == ".py" else any(path.glob("**/test_*.py"))


def _paths(arguments: Sequence[str]) -> Iterator[Path]:
    for before, word in itertools.pairwise(["", *arguments]):
        if word and not word.startswith("-") and before not in _OPTIONS_THAT_NAME_NO_TEST:
            yield Path(path_in(word)).resolve()


def _paths_after(option: str, arguments: Sequence[str]) -> list[Path]:
    values = (word.partition("=")[2] for word in arguments if word.startswith(f"{option}="))
    return [Path(os.path.realpath(typed_path(Path(), value))) for value in values]
