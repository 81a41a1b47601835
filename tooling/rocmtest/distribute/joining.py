"""Reads the shards' result files, writes the reports of the whole, and says how it went."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.distribute.durations import remember
from rocmtest.errors import SchedulingError
from rocmtest.files import StoredFileError
from rocmtest.model import Result, Run
from rocmtest.model.merging import merge, mixed_origins
from rocmtest.reports.compare import MOST_IN_A_SUMMARY, compare, comparison_lines
from rocmtest.reports.github import tell_github
from rocmtest.reports.journal import JOURNAL, read_unfinished
from rocmtest.reports.junit import JUnitFile
from rocmtest.reports.old_reports import foreign_files, remove_junit, remove_reports_in
from rocmtest.reports.run_file import RUN_FILE, SUPERSEDED, read_run
from rocmtest.reports.summary import closing_lines
from rocmtest.reports.writing import write_all

DURATIONS_FILE = "durations.json"


def join_runs(
    paths: Sequence[Path],
    folder: Path,
    say: Callable[[str], None],
    *,
    lost: Sequence[str] = (),
    warnings: Sequence[str] = (),
    junit_path: Path | None = None,
    old: Run | None = None,
    environ: Mapping[str, str] = {},
) -> int:
    """Merges the shards and returns the exit status.

    A shard that cannot be read is a fault, and the others are still reported. If `old` is given,
    the reports compare with that run. `environ` shows whether this runs on GitHub.
    """
    files = list(map(_result_file, paths))
    for path in files:
        if path.resolve() == (folder / RUN_FILE).resolve():
            raise SchedulingError(f"the merged result would replace {path}; choose another folder")
    if theirs := [each for each in foreign_files(folder) if each != junit_path]:
        raise SchedulingError(
            f"this would replace {theirs[0]}, which rocmtest did not write; choose another folder"
        )
    # With a journal, the reports are a run's own, and must stay.
    if not (folder / JOURNAL).exists():
        remove_reports_in(folder, keep_results=bool(old))
    if junit_path:
        remove_junit(junit_path)
    runs: list[tuple[str, Run]] = []
    unread = []
    for path in files:
        try:
            runs.append((str(path.parent if path.stem == "results" else path), read_output(path)))
        except (StoredFileError, OSError) as error:
            unread.append(str(error))
    if not runs:
        raise SchedulingError("\n".join(["no shard left a result:", *lost, *unread]))
    merged = merge([run for _, run in runs], [*lost, *mixed_origins(runs)], unread)
    merged = replace(merged, warnings=(*warnings, *merged.warnings))
    if old:
        merged = replace(merged, comparison=compare(old, merged))
    if merged.comparison:
        say("\n".join(comparison_lines(merged.comparison, MOST_IN_A_SUMMARY)))
    merged, page = write_all(merged, folder, JUnitFile(junit_path) if junit_path else None)
    if page:
        remember(folder / DURATIONS_FILE, merged.results)
    for line in (*tell_github(merged, environ), *closing_lines(merged, page)):
        say(line)
    return merged.exit_status


def read_output(path: Path, *, as_baseline: bool = False) -> Run:
    """Reads a run from its output folder, or from the results.json or the journal in one."""
    file = _result_file(path)
    if file.name == RUN_FILE and file.with_name(SUPERSEDED).exists() and not as_baseline:
        file = file.with_name(JOURNAL)
        if not file.exists():
            raise StoredFileError(
                f"{path} has only an earlier run's results, since its latest run was refused"
            )
    if not (path.exists() or file.exists()):
        raise StoredFileError(f"{path} does not exist")
    if not file.exists():
        raise StoredFileError(f"{path} has no {RUN_FILE}, so it is not the output folder of a run")
    run = read_unfinished(file) if file.name == JOURNAL else read_run(file)
    return replace(run, results=tuple(_moved(result, file.parent) for result in run.results))


def _moved(result: Result, output: Path) -> Result:
    """Points a result at its failures' logs, whose folder may come from another machine."""
    if result.details:
        result = replace(result, folder=_folder_in(output, result.folder))
    if any(each.folder for each in result.attempts):
        moved = (replace(each, folder=_folder_in(output, each.folder)) for each in result.attempts)
        result = replace(result, attempts=tuple(moved))
    return result


def _folder_in(output: Path, stored: str | None) -> str | None:
    if stored and (here := output / Path(stored).name).is_dir():
        return str(here.absolute())
    return stored


def _result_file(path: Path) -> Path:
    """Chooses the journal if results.json is missing or empty, as after a kill or a power cut."""
    file = path / RUN_FILE if path.is_dir() else path
    journal = file.with_name(JOURNAL) if file.name == RUN_FILE else file
    is_written = file.is_file() and file.stat().st_size > 0
    return journal if journal.is_file() and not is_written else file
