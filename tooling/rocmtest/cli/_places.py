"""Works out from the raw arguments which tests `rocmtest run` is to run, and where they are."""

import itertools
import os
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.settings import Settings
from rocmtest.files import typed_path
from rocmtest.model import ANCHORS, path_in
from rocmtest.process.conventions import way_to
from rocmtest.workspace.shipping.suite import manifest_of, read_suite
from rocmtest.workspace.sources import suites_folder
from rocmtest.workspace.tree import project_under_test

_OPTIONS_THAT_NAME_NO_TEST = ("-k", "-m", "--ignore", "--deselect")
_OPTIONS_THAT_NAME_TESTS = ("--ctest", "--gtest", "--catch2", "--therock")


class Places(NamedTuple):
    #: The folder of the project's tests, or of the bundled suites.
    suites: Path
    #: Where --lf remembers failures.
    cache: Path
    #: This is true if the user has named tests of their own. Those use their own pytest
    #: configuration, and their ids are relative to it.
    names_own_tests: bool
    #: What else pytest must be told about these tests.
    pytest_args: Sequence[str] = ()

    @classmethod
    def of(cls, arguments: Sequence[str], pyz: str) -> "Places":
        if suite := _pytest_suite(arguments, pyz):
            return suite
        paths = (Path(path_in(name)).resolve() for name in _names(arguments))
        settings, with_tests = Settings.read(), list(filter(_has_tests, paths))
        near = [*([Path(pyz)] if pyz else []), *with_tests]
        project = project_under_test(settings, build_dir=_build_dir(arguments), near=near)
        suites = project.tests if project else suites_folder(settings)
        # Projects and CTest trees may have tests of the same ids, so --lf must keep them apart.
        cache = f"pytest-of-{project.name}" if project else "pytest"
        if trees := sorted(set(map(os.fsencode, _paths_after("--ctest", arguments)))):
            cache = f"pytest-{zlib.crc32(b':'.join(trees)):08x}"
        outside = (path for path in with_tests if not path.is_relative_to(suites.resolve()))
        is_own = any(not (project and path == project.root) for path in outside)
        return cls(suites, settings.cache_dir / cache, is_own)


def names_users_tests(arguments: Sequence[str]) -> bool:
    from rocmtest.run.arguments import in_one_spelling

    words = list(in_one_spelling(arguments))
    return any(_has_tests(Path(path_in(name))) for name in _names(words))


def names_native_tests(arguments: Sequence[str]) -> bool:
    return any(word.partition("=")[0] in _OPTIONS_THAT_NAME_TESTS for word in arguments)


def _pytest_suite(arguments: Sequence[str], pyz: str) -> Places | None:
    """Returns the places of a shipped pytest suite, if that is what is being run.

    It also makes the working copies of shipped suites, which must be ready before any worker
    starts.
    """
    named = _paths_after("--ctest", arguments) or ([Path(pyz)] if pyz else [])
    is_elsewhere = any(word.partition("=")[0] == "--slurm" for word in arguments)
    for manifest in filter(None, map(manifest_of, named)):
        if is_elsewhere and read_suite(manifest).ctest:
            continue
        from rocmtest.workspace.shipping.python_run import pytest_arguments
        from rocmtest.workspace.shipping.working_copy import working_copy

        if (copy := working_copy(manifest)).suite.pytest and not names_native_tests(arguments):
            root, cache = copy.folder / copy.suite.pytest["root"], f"pytest-of-{copy.suite.name}"
            given = [*pytest_arguments(copy, arguments), "-p", "rocmtest.cli._suite_folder"]
            return Places(root, Settings.read().cache_dir / cache, True, given)
    return None


def in_an_ordinary_project(arguments: list[str]) -> list[str]:
    """In a plain CMake project, adds --ctest for its build folder if no tests are named."""
    if names_native_tests(arguments):
        return arguments
    from rocmtest.run.arguments import without_options
    from rocmtest.run.names import asks_for_our_suites, is_in_suites
    from rocmtest.workspace.ordinary import ordinary_build_dir

    settings = Settings.read()
    tree = ordinary_build_dir(_build_dir(arguments), settings)
    if not tree or asks_for_our_suites(arguments):
        return arguments
    names = [name for name in _names(arguments) if path_in(name) != ANCHORS["ctest"]]
    suites = suites_folder(settings)
    if any(_has_tests(Path(path_in(name))) or is_in_suites(name, suites) for name in names):
        return arguments
    return [f"--ctest={way_to(tree, Path.cwd())}", *without_options(arguments, ["--build-dir"])]


def with_paths_of_tier(arguments: list[str]) -> list[str]:
    """Adds the `test_paths` of the run's tier, if no tests are named."""
    tiers = [word.partition("=")[2] for word in arguments if word.startswith("--tier=")]
    files = _paths_after("--categories", arguments)
    if (
        not (tiers and files)
        or names_native_tests(arguments)
        or any(Path(path_in(name)).exists() for name in _names(arguments))
    ):
        return arguments
    from rocmtest.run.python.tiers import PythonTier

    paths = PythonTier.of_file(tiers[-1], files[-1]).paths
    # If none of the paths exists, pytest is given them all, so that it says what is missing.
    existing = [path for path in paths if path.exists()] or paths
    return [*(str(way_to(path, Path.cwd())) for path in existing), *arguments]


def _has_tests(path: Path) -> bool:
    return path.is_file() if path.suffix == ".py" else any(path.glob("**/test_*.py"))


def _names(arguments: Sequence[str]) -> Iterator[str]:
    for before, word in itertools.pairwise(["", *arguments]):
        if word and not word.startswith("-") and before not in _OPTIONS_THAT_NAME_NO_TEST:
            yield word


def _build_dir(arguments: Sequence[str]) -> Path | None:
    return next(reversed(_paths_after("--build-dir", arguments)), None)


def _paths_after(option: str, arguments: Sequence[str]) -> list[Path]:
    values = (word.partition("=")[2] for word in arguments if word.startswith(f"{option}="))
    return [Path(os.path.realpath(typed_path(Path(), value))) for value in values]
