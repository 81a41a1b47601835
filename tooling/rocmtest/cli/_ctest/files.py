"""The files that CTest leaves in a tree, which scripts and ctest itself read afterwards."""

import contextlib
import os
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TextIO

from rocmtest.cli._ctest.job import Job
from rocmtest.cli._ctest.printed import RULE, clock_time
from rocmtest.cli._ctest.records import Record
from rocmtest.cli._ctest.selection import LAST_FAILED
from rocmtest.files import write_if_changed
from rocmtest.model import Run


class LastTestLog:
    """CTest's LastTest.log. It is only a copy, so a failure to write it does not fail the run."""

    def __init__(self, job: Job) -> None:
        self._path, self._lock = job.log("LastTest"), threading.Lock()
        self._file: TextIO | None = None
        self.fault = ""

    def __enter__(self) -> "LastTestLog":
        with self._noting_faults():
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._file = self._path.open("w", encoding="utf-8", errors="backslashreplace")
        self.append(f"Start testing: {clock_time()}\n{RULE}\n")
        return self

    def append(self, text: str) -> None:
        with self._lock, self._noting_faults():
            if self._file and not self.fault:
                self._file.write(text)

    def __exit__(self, *_: object) -> None:
        self.append(f"End testing: {clock_time()}\n")
        with self._noting_faults():
            if self._file:
                self._file.close()

    @contextlib.contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.fault = f"{self._path} could not be written: {error}"


def remove_old_results(job: Job) -> None:
    """Removes earlier XML results, which could be mistaken for those of a refused or killed run."""
    for path in filter(Path.is_file, _xml_files(job)):
        with path.open("rb") as file:
            is_ctests = re.match(rb"<\?xml[^>]*>\s*<(testsuite|Site)\b", file.read(100))
        if is_ctests:
            path.resolve().unlink()


def write_files(records: Sequence[Record], run: Run, job: Job) -> Iterator[str]:
    """Writes the files, and yields a message for each that could not be written."""
    contents = {}
    # As in ctest, a run with no failures leaves the last list of them in place.
    if failed := [(r.number, r.entry.name) for r in records if r.has_failed and r.entry]:
        lines = "".join(f"{number}:{name}\n" for number, name in dict.fromkeys(failed))
        contents[job.log(LAST_FAILED)] = os.fsencode(lines)
        with contextlib.suppress(OSError):  # --rerun-failed takes the newest of several.
            os.utime(job.log(LAST_FAILED))
    for path in _xml_files(job):
        from rocmtest.cli._ctest.xml_files import dashboard_xml, junit_xml

        contents[path] = (junit_xml if path == job.junit else dashboard_xml)(records, run, job)
    for path, content in contents.items():
        try:
            write_if_changed(path, content)
        except OSError as error:
            yield f"{path} could not be written: {error}"


def _xml_files(job: Job) -> list[Path]:
    of_dashboard = [job.testing / job.tag / "Test.xml"] if job.tag else []
    return [job.junit, *of_dashboard] if job.junit else of_dashboard
