"""Writes the files that every run leaves in its output folder."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from rocmtest.files import write_if_changed, write_in_pieces
from rocmtest.model import Outcome, Run
from rocmtest.model.judging import with_losses
from rocmtest.reports.html import html_page
from rocmtest.reports.junit import JUnitFile, junit_lines, junit_xml
from rocmtest.reports.run_file import REPORT_FILES, write_run
from rocmtest.reports.timeline import Timeline, tracks
from rocmtest.traces.writer import Span, write_spans


def write_reports(run: Run, folder: Path, cache: Path | None = None) -> None:
    results, junit, page, timeline = (folder / name for name in REPORT_FILES)
    write_run(results, run)
    write_in_pieces(junit, junit_lines(run))
    bars = tracks(run)
    write_if_changed(page, html_page(run, bars, folder, cache))
    write_spans(timeline, _spans(run, bars))


def write_all(
    run: Run, folder: Path, junit: JUnitFile | None, cache: Path | None = None
) -> tuple[Run, Path | None]:
    """Writes the reports and the user's JUnit file, and returns the run and its page.

    The returned run has a fault for whatever could not be written. The JUnit file may be on another
    disk, so each of the two is written even if the other fails.
    """
    page: Path | None = folder / "report.html"
    if junit and (fault := _write_junit(run, junit)):
        run, junit = with_losses(run, f"{junit.path} could not be written: {fault}"), None
    try:
        write_reports(run, folder, cache)
    except OSError as error:
        run, page = with_losses(run, f"its reports could not be written: {error}"), None
        for name in REPORT_FILES:  # Those that were written do not show this fault.
            with contextlib.suppress(OSError):
                (folder / name).unlink()
        with contextlib.suppress(OSError):
            write_run(folder / REPORT_FILES[0], run)
        if junit:
            _write_junit(run, junit)
    return run, page


def _write_junit(run: Run, junit: JUnitFile) -> OSError | None:
    try:
        write_if_changed(junit.path, junit_xml(run, name=junit.name, prefix=junit.prefix))
    except OSError as error:
        return error
    return None


def _spans(run: Run, timeline: Timeline) -> Iterator[Span]:
    words = {outcome: outcome.value for outcome in Outcome}
    for track, bars in timeline.items():
        name = " ".join(filter(None, [track.host, track.name]))
        for result, start, seconds, outcome in bars:
            test = run.results[result].id
            yield Span(name, test, round(start * 1e9), round(seconds * 1e9), words[outcome])
