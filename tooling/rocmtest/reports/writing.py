"""Writes the files that every run leaves in its output folder."""

from collections.abc import Iterator
from pathlib import Path

from rocmtest.files import write_if_changed
from rocmtest.model import Run
from rocmtest.reports.html import html_page
from rocmtest.reports.junit import junit_xml
from rocmtest.reports.run_file import REPORT_FILES, write_run
from rocmtest.reports.timeline import tracks
from rocmtest.traces.model import Span
from rocmtest.traces.perfetto.writer import write_spans


def write_reports(run: Run, folder: Path, cache: Path | None = None) -> None:
    results, junit, page, timeline = (folder / name for name in REPORT_FILES)
    write_run(results, run)
    write_if_changed(junit, junit_xml(run))
    write_if_changed(page, html_page(run, cache))
    write_spans(timeline, _spans(run))


def _spans(run: Run) -> Iterator[Span]:
    for track, bars in tracks(run).items():
        for bar in bars:
            start, duration = round(bar.start * 1e9), round(bar.seconds * 1e9)
            yield Span(
                track=track, name=bar.test, ts=start, dur=duration, category=bar.outcome.value
            )
