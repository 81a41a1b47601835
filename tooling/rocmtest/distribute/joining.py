"""Reads the shards' result files, writes the reports of the whole, and says how it went."""

from collections.abc import Callable, Sequence
from pathlib import Path

from rocmtest.distribute.durations import remember
from rocmtest.errors import SchedulingError
from rocmtest.files import StoredFileError, write_if_changed
from rocmtest.reports.junit import junit_xml
from rocmtest.reports.merge import merge
from rocmtest.reports.run_file import RUN_FILE, read_run
from rocmtest.reports.summary import remarks, totals
from rocmtest.reports.writing import write_reports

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
    runs, faults = [], list(lost)
    for path in (path / RUN_FILE if path.is_dir() else path for path in paths):
        if path.resolve() == (folder / RUN_FILE).resolve():
            raise SchedulingError(f"the merged result would replace {path}; choose another folder")
        try:
            runs.append(read_run(path))
        except (StoredFileError, OSError) as error:
            faults.append(str(error))
    if not runs:
        raise SchedulingError("\n".join(["no shard left a result:", *faults]))
    run = merge(runs, faults)
    write_reports(run, folder)
    remember(folder / DURATIONS_FILE, run.results)
    if junit_path:
        write_if_changed(junit_path, junit_xml(run))

    for result in (result for result in run.results if result.outcome.is_bad):
        say(f"{result.outcome.name} {result.id} - {result.message}")
        if result.repeat:
            say(f"  repeat with: {result.repeat}")
    for title, lines in remarks(run.results):
        say("\n  ".join([f"{title}:", *lines]))
    if not any(result.tested_gpu for result in run.results):
        say("No GPU was tested")
    say(f"Report: {folder / 'report.html'}")
    for fault in run.faults:
        say(f"This run does not pass: {fault}")
    say(", ".join(f"{count} {word}" for word, count in totals(run.results).items()) or "no tests")
    return run.exit_status
