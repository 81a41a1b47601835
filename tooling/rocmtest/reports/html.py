"""A run as one HTML page that needs no other file and runs no script."""

import contextlib
from datetime import datetime
from pathlib import Path

import jinja2

from rocmtest.model import Outcome, Run, Trend
from rocmtest.reports.summary import origin_facts, remarks, totals
from rocmtest.reports.timeline import tracks
from rocmtest.reports.trend_chart import TEMPLATES, Dot, Plot, plot_of


class _Cache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):  # a full cache must not cost the report
            super().dump_bytecode(bucket)


def html_page(run: Run, cache: Path | None = None) -> bytes:
    """Compiling the template takes as long as fifty short tests, so `cache` keeps the result."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_Cache(str(cache), "page-%s") if cache else None,
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("report.html")
    timeline = tracks(run)
    ends = (bar.start + bar.seconds for bars in timeline.values() for bar in bars)
    page = template.render(
        run=run,
        facts={**run.system, **origin_facts(run)},
        started=datetime.fromtimestamp(run.started).astimezone().strftime("%Y-%m-%d %H:%M %Z"),
        totals=totals(run.results),
        failures=[result for result in run.results if result.outcome.is_bad],
        quarantined=[r for r in run.results if r.outcome is Outcome.QUARANTINED],
        remarks=list(remarks(run.results, whole=True)),
        used_gpu=any(result.tested_gpu for result in run.results),
        timeline=timeline,
        span=max(ends, default=0.0) or 1.0,
        plot_of=_plot,
    )
    return page.encode(errors="backslashreplace")


def _plot(trend: Trend) -> Plot:
    return plot_of([Dot(score, f"{score:g} {trend.unit}") for score in trend.scores])
