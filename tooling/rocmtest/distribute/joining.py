"""Reads the shards' result files, writes the reports of the whole, and says how it went."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rocmtest.distribute.durations import remember
from rocmtest.distribute.old_reports import remove_junit, remove_reports_in
from rocmtest.errors import SchedulingError
from rocmtest.files import StoredFileError
from rocmtest.model import Run
from rocmtest.reports.journal import JOURNAL, read_unfinished
from rocmtest.reports.junit import JUnitFile
from rocmtest.reports.merge import merge, mixed_origins
from rocmtest.reports.run_file import RUN_FILE, read_run
from rocmtest.reports.summary import closing_lines
from rocmtest.reports.writing import write_all

DURATIONS_FILE = "durations.json"


def join_runs(
    paths: Sequence[Path],
    folder: Path,
    say: Callable[[str], None],
    *,
    lost: Sequence[str] = (),
    junit_path: Path | None = None,
) -> int:
    """Returns the exit status. A shard that cannot be read is a fault; the rest are reported."""
    files = list(map(_result_file, paths))
    for path in files:
        if path.resolve() == (folder / RUN_FILE).resolve():
            raise SchedulingError(f"the merged result would replace {path}; choose another folder")
    if not (folder / JOURNAL).exists():  # otherwise it is a run's own, and not an earlier merge's
        remove_reports_in(folder)
    if junit_path:
        remove_junit(junit_path)
    runs: list[tuple[str, Run]] = []
    faults = list(lost)
    for path in files:
        try:
            runs.append((str(path.parent if path.stem == "results" else path), run_in(path)))
        except (StoredFileError, OSError) as error:
            faults.append(str(error))
    if not runs:
        raise SchedulingError("\n".join(["no shard left a result:", *faults]))
    merged = merge([run for _, run in runs], [*faults, *mixed_origins(runs)])
    merged, page = write_all(merged, folder, JUnitFile(junit_path) if junit_path else None)
    if page:
        remember(folder / DURATIONS_FILE, merged.results)
    for line in closing_lines(merged, page):
        say(line)
    return merged.exit_status


def run_in(path: Path) -> Run:
    """From an output folder, its results.json or its journal."""
    file = _result_file(path)
    return read_unfinished(file) if file.name == JOURNAL else read_run(file)


def _result_file(path: Path) -> Path:
    """A run that was killed has left only its journal, and a machine's crash empty files."""
    file = path / RUN_FILE if path.is_dir() else path
    journal = file.with_name(JOURNAL) if file.name == RUN_FILE else file
    is_written = file.is_file() and file.stat().st_size > 0
    return journal if journal.is_file() and not is_written else file
