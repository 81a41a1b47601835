"""Removes an earlier run's reports, so that they are not mistaken for those of this run.

A file is recognised as rocmtest's by how it begins. Any other file of that name is the user's.
"""

import contextlib
import re
from pathlib import Path

from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import REPORT_FILES, RUN_FILE, SUPERSEDED

_, _JUNIT, _PAGE, _TIMELINE = REPORT_FILES
_BEGINNINGS = {
    RUN_FILE: rb'\{"format": \d+, "started": ',
    JOURNAL: rb'\{"format": \d+, "(run|id|started)": ',
    _JUNIT: rb'<\?xml version="1\.0" encoding="utf-8"\?>\n<testsuites name="',
    _PAGE: rb"(?s)\s*<!doctype html>.*rocmtest",
}
_LENGTH_OF_A_BEGINNING = 1000


def foreign_files(folder: Path) -> list[Path]:
    """Returns the user's own files that writing the reports into this folder would replace."""
    return [path for path in _present(folder) if not _is_ours(path, path.name)]


def our_files(folder: Path) -> list[Path]:
    return [path for path in _present(folder) if _is_ours(path, path.name)]


def remove_reports_in(folder: Path, *, keep_results: bool = False) -> None:
    """With `keep_results`, results.json stays as a baseline, and is marked as no longer current."""
    ours = our_files(folder)
    if is_kept := keep_results and folder / RUN_FILE in ours:
        (folder / SUPERSEDED).touch()
        ours.remove(folder / RUN_FILE)
    for path in reversed(ours):  # The timeline is known by results.json, so that goes last.
        path.unlink(missing_ok=True)
    if not is_kept:
        (folder / SUPERSEDED).unlink(missing_ok=True)


def remove_junit(path: Path) -> None:
    with contextlib.suppress(OSError):
        if path.is_file() and _is_ours(path, _JUNIT):
            path.resolve().unlink()


def _present(folder: Path) -> list[Path]:
    return [folder / name for name in (*REPORT_FILES, JOURNAL) if (folder / name).is_file()]


def _is_ours(path: Path, name: str) -> bool:
    """An empty file or one of zeros counts as ours, since a machine's crash may leave it."""
    with path.open("rb") as file:
        beginning = file.read(_LENGTH_OF_A_BEGINNING)
    if not beginning.strip(b"\0"):
        return True
    if name == _TIMELINE:
        results = path.with_name(RUN_FILE)
        return results.is_file() and _is_ours(results, RUN_FILE)
    return bool(re.match(_BEGINNINGS[name], beginning))
