"""`rocmtest report`."""

from collections.abc import Sequence
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.distribute.joining import join_runs


@click.group("report")
def command() -> None:
    """Work with the results of runs."""


@command.command("merge")
@click.argument("runs", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--output-dir", "-o", type=_options.FOLDER, default="merged-results", show_default=True
)
@click.option("--junit-xml", type=click.Path(path_type=Path), help="Also write JUnit XML here.")
def merge(runs: Sequence[Path], output_dir: Path, junit_xml: Path | None) -> None:
    """Join shards, each an output folder or its results.json, into one result.

    Fails if a test failed, is missing or ran twice.
    """
    raise SystemExit(join_runs(runs, output_dir, click.echo, junit_path=junit_xml))
