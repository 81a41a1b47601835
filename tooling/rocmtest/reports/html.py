"""A run as one HTML page that needs no other file and runs no script."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

import jinja2

from rocmtest.model import Run
from rocmtest.reports.summary import remarks, totals
from rocmtest.reports.timeline import tracks


def html_page(run: Run) -> bytes:
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    template = environment.from_string(Path(__file__).with_name("report.html").read_text("utf-8"))
    timeline = tracks(run)
    ends = (bar.start + bar.seconds for bars in timeline.values() for bar in bars)
    page = template.render(
        run=run,
        started=datetime.fromtimestamp(run.started).astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        totals=totals(run.results),
        failures=[result for result in run.results if result.outcome.is_bad],
        remarks=list(remarks(run.results)),
        used_gpu=any(result.used_gpu for result in run.results),
        timeline=timeline,
        span=max(ends, default=0.0) or 1.0,
        points=_points,
    )
    return page.encode(errors="backslashreplace")


def _points(scores: Sequence[float]) -> str:
    """A line in a 200 by 30 box that starts at zero, so that noise does not look like change."""
    top, step = max(scores) or 1.0, 200 / max(len(scores) - 1, 1)
    return " ".join(f"{i * step:.1f},{29 - 27 * score / top:.1f}" for i, score in enumerate(scores))
