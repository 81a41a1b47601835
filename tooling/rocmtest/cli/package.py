"""`rocmtest package`."""

from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.workspace.package import build_pyz
from rocmtest.workspace.project import Project
from rocmtest.workspace.sources import suites_folder


@click.command("package")
@click.option("--dist-dir", type=_options.FOLDER, default="dist", show_default=True)
def command(dist_dir: Path) -> None:
    """Build the .pyz alone."""
    settings = Settings.read()
    pyz = build_pyz(dist_dir, suites_folder(settings), settings, Project.around(Path.cwd()))
    click.echo(f"{pyz} ({pyz.stat().st_size / 1e6:.1f} MB)")
