"""Reports on a run that has just died, from its journal. The warden calls this."""

import contextlib
import os
from dataclasses import replace
from pathlib import Path

from rocmtest.files import StoredFileError
from rocmtest.model import ExitStatus
from rocmtest.reports.journal import JOURNAL, read_unfinished
from rocmtest.reports.junit import JUnitFile
from rocmtest.reports.summary import closing_lines


def salvage(folder: Path, junit: JUnitFile | None, cache: Path, how: str, stopped: bool) -> int:
    from rocmtest.reports.writing import write_all

    status = ExitStatus.INTERRUPTED if stopped else ExitStatus.FAILED
    try:
        run = replace(read_unfinished(folder / JOURNAL, how), exit_status=status)
        run, page = write_all(run, folder, junit, cache)
        lines = list(closing_lines(run, page))
    except (StoredFileError, OSError) as error:
        lines = [f"The run {how}, and there is no report: {error}"]
    with contextlib.suppress(OSError):  # the terminal may have gone
        os.write(1, "\n".join(["", *lines, ""]).encode(errors="backslashreplace"))
    return status
