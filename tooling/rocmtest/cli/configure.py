"""`rocmtest configure`."""

from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.workspace import steps


@click.command("configure")
@_options.build_options
@_options.build_dir
def command(options: steps.BuildOptions, build_dir: Path) -> None:
    """Prepare a build folder without compiling."""
    steps.configure(build_dir, options, Settings.read())
