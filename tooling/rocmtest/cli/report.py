"""`rocmtest report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.cli._paths import TypedPath
from rocmtest.config.settings import Settings
from rocmtest.distribute.joining import join_runs, read_output
from rocmtest.errors import RocmtestError
from rocmtest.model import Run
from rocmtest.reports.compare import compare, comparison_lines, is_worse
from rocmtest.reports.step_summary import comparison_markdown, publish

_PATH = TypedPath()


def _read(_context: click.Context, _parameter: click.Parameter, path: Path | None) -> Run | None:
    """Reads a run. A failure is a usage error, since the exit status 1 would be a verdict."""
    try:
        return read_output(path, as_baseline=True) if path else None
    except (RocmtestError, OSError) as error:
        raise click.BadParameter(str(error)) from error


@click.group("report")
def command() -> None:
    """Merge and compare the results of runs."""


@command.command("merge")
@click.argument("runs", nargs=-1, required=True, type=_PATH)
@click.option(
    "--output-dir",
    "-o",
    type=_options.FOLDER,
    default="merged-results",
    show_default=True,
    help="Write the merged reports here.",
)
@click.option("--junit-xml", type=_PATH, help="Also write JUnit XML here.")
@click.option(
    "--compare-with",
    "old",
    type=_PATH,
    callback=_read,
    metavar="OLD",
    help="Report what changed since this run.",
)
def merge(runs: Sequence[Path], output_dir: Path, junit_xml: Path | None, old: Run | None) -> None:
    """Merge the results of shards into one report.

    Each of the RUNS is an output folder or its results.json. The merge fails if a test failed, is
    missing or ran twice. If you also name a run that was made with --rerun-from, its results
    replace the tests that failed or never finished in the first run.
    """
    environ = Settings.read().environ
    raise SystemExit(
        join_runs(runs, output_dir, click.echo, junit_path=junit_xml, old=old, environ=environ)
    )


@command.command("compare")
@click.argument("old", type=_PATH, callback=_read)
@click.argument("new", type=_PATH, callback=_read)
def compare_runs(old: Run, new: Run) -> None:
    """List what changed between two runs, each an output folder or its results.json.

    Exits with 1 if a test newly fails, has vanished or newly skips.
    """
    comparison = compare(old, new)
    click.echo("\n".join(comparison_lines(comparison)))
    for warning in publish(comparison_markdown(comparison), Settings.read().environ):
        click.echo(warning, err=True)
    raise SystemExit(int(is_worse(comparison)))
