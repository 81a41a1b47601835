"""A run as one HTML page that needs no other file."""

import contextlib
import io
import itertools
import re
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

import jinja2

from rocmtest.model import Run, unescaped
from rocmtest.process import strip_colour
from rocmtest.reports import compare
from rocmtest.reports.assets import TEMPLATES, content_policy, inline
from rocmtest.reports.html_data import data_of
from rocmtest.reports.html_failures import failures_of
from rocmtest.reports.node_grid import node_of
from rocmtest.reports.pasts import past_of
from rocmtest.reports.summary import (
    MEMBER,
    counted,
    origin_facts,
    reasons,
    remarks,
    start_time,
    totals,
    unused_gpus,
)
from rocmtest.reports.timeline import Timeline
from rocmtest.reports.trend_chart import chart_of

_MOST_FOLDS = 200
_START_OF_DATA = '<script type="application/json" id="data">'
_COUNTED = re.compile(r"^ *(\d+)  (.*)")


class Fold(NamedTuple):
    """Lines of a remark that fold under a heading. Without a heading they are always shown."""

    heading: str
    lines: list[str]


class _Cache(jinja2.FileSystemBytecodeCache):
    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        with contextlib.suppress(OSError):  # A full cache must not prevent the report.
            super().dump_bytecode(bucket)


def html_page(run: Run, timeline: Timeline, folder: Path, cache: Path | None = None) -> bytes:
    """Renders the page. Its links are relative to `folder`.

    Compiling a template takes as long as fifty short tests, so `cache` keeps the result, and the
    parts that many runs lack are templates of their own.
    """
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        bytecode_cache=_Cache(str(cache), "page-%s") if cache else None,
        autoescape=True,
        finalize=lambda value: strip_colour(value) if type(value) is str else value,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(anchor=_anchor, unescaped=unescaped)
    script = inline("page.js", "timeline.js", "table.js", "address.js", "report.js")
    failures = failures_of(run.results, folder)
    lists = [*remarks(run.results, whole=True)]
    lists += [("Never started", list(map(unescaped, run.not_started)))] if run.not_started else []
    trends = sorted(
        run.trends, key=lambda trend: (trend.verdict != "FAIL", trend.verdict == "PASS")
    )
    page = environment.get_template("report.html").render(
        run=run,
        style=inline("page.css", "report.css"),
        script=script,
        policy=content_policy(script),
        facts={**run.system, **origin_facts(run)},
        started=start_time(run),
        totals=totals(run.results),
        counted=counted,
        past_of=past_of,
        reasons=reasons(run),
        used_gpu=any(result.used_gpu and result.tested_gpu for result in run.results),
        compare=compare,
        failures=failures,
        node=node_of(run.results),
        unused=unused_gpus(run.devices, run.results),
        remarks=[(title, _folds(lines)) for title, lines in lists],
        trends=[(trend, chart_of(trend)) for trend in trends if trend.scores],
    )
    # The data is most of a large page, and Jinja would make several copies of it.
    before, start_of_data, after = page.partition(_START_OF_DATA)
    whole = io.BytesIO()
    for part in itertools.chain([before, start_of_data], data_of(run, timeline), [after]):
        whole.write(part.encode(errors="backslashreplace"))
    return whole.getvalue()


def _anchor(name: str, kind: str = "test") -> str:
    """The anchor depends only on the name, so that a link also works on the next run's page."""
    return f"{kind}={quote(name, safe=':/@', errors='surrogatepass')}"


def _folds(lines: list[str]) -> list[Fold]:
    folds: list[Fold] = []
    for line in lines:
        if folds and line.startswith(MEMBER):
            folds[-1].lines.append(line.removeprefix(MEMBER))
        else:
            folds.append(Fold(_COUNTED.sub(r"\2 (\1)", line), []))
    if len(folds) > _MOST_FOLDS:  # One closed fold spares the browser from laying them all out.
        return [Fold(f"All {len(folds)}", lines)]
    return folds if any(fold.lines for fold in folds) else [Fold("", lines)]
