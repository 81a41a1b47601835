"""Finds and reads the runs and the JUnit files that a user names."""

import gc
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.files import StoredFileError, damage_named
from rocmtest.history.nights.from_junit import NotJUnit, read_junit
from rocmtest.history.nights.from_run import nights_of
from rocmtest.history.nights.night import LATEST_START, Night, Place
from rocmtest.model import Origin
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import REPORT_FILES, RUN_FILE, SUPERSEDED, read_run
from rocmtest.workspace.origin import first_known


@dataclass(frozen=True)
class Given:
    """The user's options about the results. They override what the files say."""

    arch: str = ""
    os: str = ""
    origin: Origin = Origin()  # noqa: RUF009
    started: float | None = None

    def place(self, own: Place) -> Place:
        return Place(self.arch or own.arch, self.os or own.os)


def files_in(path: Path) -> Iterator[Path]:
    """Yields the run of an output folder, or all runs and XML files under any other folder."""
    if not path.is_dir():
        yield path
        return
    for folder, folders, names in os.walk(path):
        folders.sort()
        if ours := [name for name in (RUN_FILE, JOURNAL) if name in names]:
            # Its tests' folders may hold XML files of their own.
            folders.clear()
            yield Path(folder, ours[0])
        else:
            yield from (Path(folder, n) for n in sorted(names) if n.lower().endswith(".xml"))


def read_nights(file: Path, given: Given, *, is_named: bool) -> list[Night]:
    """Reads a run or a JUnit file. Other XML is an error only if the user named that file."""
    if not file.exists():
        raise StoredFileError(f"{file} does not exist")
    if file.name in (JOURNAL, *REPORT_FILES) and file.with_name(RUN_FILE).is_file():
        file = file.with_name(RUN_FILE)
    if file.name == JOURNAL or (file.name == RUN_FILE and file.with_name(SUPERSEDED).exists()):
        raise StoredFileError(
            f"the run in {file.parent} has not finished. If it was killed, run "
            "`rocmtest report merge` on it and add the merged run"
        )
    # The garbage collector would go through a large run's objects many times, and free none.
    gc.disable()
    try:
        if file.suffix.lower() == ".json":
            return _of_run(file, given)
        made = read_junit(file, given.place(Place()), given.origin, given.started)
        return [made] if made.size else []
    except NotJUnit:
        if is_named:
            raise
        return []
    finally:
        gc.enable()


def _of_run(file: Path, given: Given) -> list[Night]:
    run = read_run(file)
    with damage_named(file, f"is not the {RUN_FILE} of a run"):
        if not 0 <= run.started < LATEST_START:
            raise ValueError(f"it started at {run.started}")
        return [
            replace(
                each,
                place=given.place(each.place),
                origin=first_known(given.origin, each.origin),
                started=each.started if given.started is None else given.started,
            )
            for each in nights_of(run)
        ]
