"""Removes an earlier run's reports, which would be taken for those of one that wrote none."""

import argparse
import contextlib
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.engine.locks import lock_folder
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.model import path_in
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import REPORT_FILES
from rocmtest.workspace.tree import OUTPUT_FOLDER, Tree, UnderTest, find_under_test

_PLACES = ("ROCPROFSYS_BUILD_DIR", "ROCPROFSYS_INSTALL_DIR", "ROCPROFSYS_SOURCE_DIR", "USER")


def remove_reports_in(folder: Path) -> None:
    for name in (*REPORT_FILES, JOURNAL):
        (folder / name).unlink(missing_ok=True)


def remove_junit(path: Path) -> None:
    """Only a JUnit file goes, since a slip on the command line may have named any other."""
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                is_junit = b"<testsuite" in (start := file.read(200)) and start.startswith(b"<")
            if is_junit:
                path.resolve().unlink()


def junit_path(name: str, here: Path) -> Path:
    """As pytest reads --junit-xml."""
    return typed_path(here, os.path.expandvars(name))


def remove_those_of(refused: Sequence[str], here: Path, pyz: str) -> None:
    """For a run with these arguments, any of which may be the one that was wrong."""
    parser = argparse.ArgumentParser(
        add_help=False, allow_abbrev=False, exit_on_error=False, fromfile_prefix_chars="@"
    )
    for names in ("--output-dir", "--build-dir", "--ctest", "--slurm", "--junit-xml --junitxml"):
        parser.add_argument(*names.split(), nargs="?")
    parser.add_argument("--collect-only", "--collectonly", "--co", action="store_true")
    parser.add_argument("--debug-program", action="store_true")
    parser.add_argument("--rerun-from", nargs="?")
    with contextlib.suppress(RocmtestError, OSError, ValueError, argparse.ArgumentError):
        words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *refused]
        options, others = parser.parse_known_args(list(filter(_can_be_read, words)))
        if options.collect_only or options.debug_program:
            return
        if options.junit_xml:
            remove_junit(junit_path(options.junit_xml, here))
        if options.rerun_from:  # they may be its input
            return
        folder = _output_folder(options, [pyz, *others], here, bool(pyz))
        if folder.is_dir() and (lock := lock_folder(folder)):
            with lock:
                remove_reports_in(folder)


def _can_be_read(word: str) -> bool:
    """argparse would end the process at an @file that is not there."""
    return not word.startswith("@") or (os.path.isfile(word[1:]) and os.access(word[1:], os.R_OK))


def _output_folder(
    options: argparse.Namespace, words: Sequence[str], here: Path, is_pyz: bool
) -> Path:
    if options.output_dir or options.slurm:
        return typed_path(here, options.output_dir or OUTPUT_FOLDER)
    settings = Settings.read({name: os.environ.get(name, "") for name in _PLACES})
    subject = UnderTest(None, is_pyz, Tree.none(here))
    if options.build_dir or not options.ctest:
        subject = find_under_test(
            settings,
            build_dir=options.build_dir and typed_path(here, options.build_dir),
            near=[(here / path_in(word)).resolve() for word in words if word],
            fallback=subject.tree,
        )
    return subject.output_folder(settings)
