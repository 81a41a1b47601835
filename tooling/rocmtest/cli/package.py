"""`rocmtest package`."""

import tempfile
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.cli._shipping import Wanted, size_of, suite_options
from rocmtest.config.settings import Settings
from rocmtest.workspace.ordinary import ordinary_build_dir
from rocmtest.workspace.package import build_pyz, build_suite_pyz
from rocmtest.workspace.project import Project
from rocmtest.workspace.sources import suites_folder


@click.command("package")
@click.option(
    "--dist-dir",
    type=_options.FOLDER,
    default="dist",
    show_default=True,
    help="Write the file here.",
)
@suite_options
def command(dist_dir: Path, wanted: Wanted) -> None:
    """Build a single .pyz file that runs with Python alone.

    With --ctest or --pytest, the file also holds that CTest tree or pytest suite. In an ordinary
    CMake project, --ctest defaults to its build folder.
    """
    settings = Settings.read()
    if not (wanted.ctest or wanted.pytest):
        wanted = wanted._replace(ctest=ordinary_build_dir(None, settings))
    if shipment := wanted.shipment(settings):
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            alone = build_suite_pyz(Path(scratch), shipment.suite.name, settings)
            shipment.write_single_file(alone, pyz := dist_dir / alone.name)
    else:
        pyz = build_pyz(dist_dir, suites_folder(settings), settings, Project.around(Path.cwd()))
    click.echo(f"{pyz} ({size_of(pyz)})")
