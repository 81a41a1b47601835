"""`rocmtest clean`."""

from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.workspace import steps


@click.command("clean")
@_options.build_dir
def command(build_dir: Path) -> None:
    """Delete a build folder, with the test output in it."""
    steps.clean(build_dir)
