"""Writes the files that every run leaves in its output folder."""

from collections.abc import Iterator
from pathlib import Path

from rocmtest.files import write_if_changed
from rocmtest.results.junit import junit_xml
from rocmtest.results.page import html_page
from rocmtest.results.records import Run
from rocmtest.results.run_file import RUN_FILE, write_run
from rocmtest.results.timeline import tracks
from rocmtest.traces.model import Span
from rocmtest.traces.perfetto.writer import write_spans


def write_reports(run: Run, folder: Path) -> None:
    write_run(folder / RUN_FILE, run)
    write_if_changed(folder / "junit.xml", junit_xml(run))
    write_if_changed(folder / "report.html", html_page(run))
    write_spans(folder / "timeline.pftrace", _spans(run))


def _spans(run: Run) -> Iterator[Span]:
    for track, bars in tracks(run).items():
        for bar in bars:
            start, duration = round(bar.start * 1e9), round(bar.seconds * 1e9)
            yield Span(
                track=track, name=bar.test, ts=start, dur=duration, category=bar.outcome.value
            )
