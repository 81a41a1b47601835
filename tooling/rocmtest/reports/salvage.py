"""Reports on a run that has just died, from its journal. The warden calls this."""

import contextlib
import locale
import os
import time
from dataclasses import replace
from pathlib import Path

from rocmtest.files import StoredFileError
from rocmtest.model import ExitStatus, Run
from rocmtest.reports.github import tell_github
from rocmtest.reports.journal import JOURNAL, read_unfinished
from rocmtest.reports.junit import JUnitFile
from rocmtest.reports.run_file import RUN_FILE, SUPERSEDED, read_run
from rocmtest.reports.summary import closing_lines


def salvage(folder: Path, junit: JUnitFile | None, cache: Path, how: str, stopped: bool) -> int:
    from rocmtest.reports.writing import write_all

    status = ExitStatus.INTERRUPTED if stopped else ExitStatus.FAILED
    run, page = write_all(
        replace(_what_is_left(folder, how), exit_status=status), folder, junit, cache
    )
    lines = [*tell_github(run, os.environ), *closing_lines(run, page)]
    with contextlib.suppress(OSError):  # The terminal may have been closed.
        encoding = os.device_encoding(1) or locale.getpreferredencoding(False)
        os.write(1, "\n".join(["", *lines, ""]).encode(encoding, "backslashreplace"))
    return status


def _what_is_left(folder: Path, how: str) -> Run:
    with contextlib.suppress(StoredFileError, OSError):
        if not (folder / SUPERSEDED).exists():
            run = read_run(folder / RUN_FILE)
            return replace(run, faults=(*run.faults, f"the run {how} after its last test"))
    try:
        return read_unfinished(folder / JOURNAL, how)
    except (StoredFileError, OSError) as error:
        return Run(time.time(), 0.0, {}, (), ExitStatus.FAILED, (f"the run {how}", str(error)))
