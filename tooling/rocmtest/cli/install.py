"""`rocmtest install`."""

from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.workspace import steps


@click.command("install")
@_options.build_dir
@click.option("--prefix", type=_options.FOLDER, required=True, help="Where to install.")
def command(build_dir: Path, prefix: Path) -> None:
    """Install the built programs and the .pyz that runs the tests."""
    steps.install(build_dir, prefix, Settings.read())
