"""`rocmtest trace`: look into traces, check them and compare them."""

import io
import sys
from functools import cache, partial
from pathlib import Path

import click

from rocmtest.cli._paths import TypedPath
from rocmtest.tables import aligned
from rocmtest.traces import (
    Trace,
    TraceCheckError,
    TraceError,
    check_agreement,
    check_causal,
    check_integrity,
    read_trace,
)
from rocmtest.traces.causal import CausalProfile
from rocmtest.traces.csv_table import Table
from rocmtest.traces.formats import Content, describe, read_any
from rocmtest.traces.model import NANOSECONDS
from rocmtest.traces.summary import Section, summarize
from rocmtest.traces.text import csv_cell, visible

__all__ = ["command"]

_FILE = TypedPath()
_LONGEST_CELL = 100


@click.group("trace")
def command() -> None:
    """Read, check and compare profiler output.

    The formats are Perfetto, OTF2, ROCpd, ROCm's CSVs, and the JSON of rocprofv3, Chrome,
    timemory and causal profiling.
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # The locale may not have every name.


@command.command()
@click.argument("file", type=_FILE)
@click.option(
    "--top", default=10, type=click.IntRange(1), show_default=True, help="List this many names."
)
def summary(file: Path, top: int) -> None:
    """Show the time by category, and the top names."""
    content = read_any(file)
    for section in summarize(content, top):
        _print(section)
    if isinstance(content, Trace):
        _warn(content)


@command.command()
@click.argument("file", type=_FILE)
def slices(file: Path) -> None:
    """Write every slice as CSV, in order of start time.

    An unfinished slice has the duration -1. Control codes are spelt out, and text that a
    spreadsheet would take for a formula gets a ' before it.
    """
    trace = read_trace(file)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    cell = cache(partial(csv_cell, keep="" if sys.stdout.isatty() else "\t\r\n"))
    sys.stdout.write("category,name,depth,ts,dur,track\n")
    sys.stdout.writelines(
        f"{cell(category)},{cell(name)},{depth},{ts},{dur},{cell(trace.tracks[track].name)}\n"
        for category, name, depth, ts, dur, track in trace.slices
    )
    if trace.ticks_per_second != NANOSECONDS:
        click.echo(f"note: times are in ticks, {trace.ticks_per_second} a second", err=True)
    _warn(trace)


@command.command()
@click.argument("files", nargs=-1, required=True, type=_FILE)
def check(files: tuple[Path, ...]) -> None:
    """Find unfinished slices, negative durations and lost data."""
    failed = 0
    for file in files:
        try:
            click.echo(visible(f"ok      {file}: {_check(read_any(file))}"))
        except (TraceError, TraceCheckError) as error:
            click.echo(f"FAILED  {error}")
            failed += 1
    if failed:
        raise click.ClickException(f"{failed} of {len(files)} files failed")


@command.command()
@click.argument("a", type=_FILE)
@click.argument("b", nargs=-1, required=True, type=_FILE)
def compare(a: Path, b: tuple[Path, ...]) -> None:
    """Check that the formats of one run agree, record by record.

    A is one side, and the other files form one side for each format. Categories that only one
    side has are listed. It fails if a record differs, or if a side shares no category.
    """
    traces = []
    for content in map(read_any, (a, *b)):
        if isinstance(content, Trace):
            traces.append(content)
            _warn(content)
        else:
            reason = f"{describe(content)} has no slices"
            click.echo(f"{visible(content.source)}: left out, since {reason}")
    if len(traces) < 2:
        raise click.ClickException("nothing to compare: it takes two files with slices")
    try:
        click.echo(check_agreement(*traces))
    except TraceCheckError as error:
        click.echo(error)
        sys.exit(1)


def _check(content: Content) -> str:
    if isinstance(content, Trace):
        return check_integrity(content)
    if isinstance(content, CausalProfile):
        check_causal(content)
        return f"{len(content.experiments):,} experiments"
    if not (rows := len(content) if isinstance(content, Table) else len(content.rows)):
        raise TraceCheckError(f"{content.source}:\n  empty: it has no rows")
    return f"{rows:,} rows"


def _warn(trace: Trace) -> None:
    if kinds := sorted({problem.kind.value for problem in trace.problems}):
        advice = "`rocmtest trace check` gives the details"
        source = visible(trace.source)
        click.echo(f"warning: {source} has {' and '.join(kinds)}; {advice}", err=True)


def _print(section: Section) -> None:
    def cell(value: object) -> str:
        # Names come from the traced program, and must not act as terminal codes.
        shown = "".join(c if c.isprintable() else " " for c in str(value)[: _LONGEST_CELL + 1])
        return shown if len(shown) <= _LONGEST_CELL else f"{shown[:-4]}..."

    rows = [list(map(cell, row)) for row in (section.header, *section.rows)]
    click.echo(section.title)
    click.echo("\n".join([*aligned(rows, numbers_from=section.text_columns), ""]))
