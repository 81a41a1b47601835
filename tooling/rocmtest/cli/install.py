"""`rocmtest install`."""

import tempfile
from dataclasses import replace
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.cli._shipping import Wanted, size_of, suite_options
from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.workspace import steps
from rocmtest.workspace.package import build_suite_pyz
from rocmtest.workspace.shipping.roots import Adjustments
from rocmtest.workspace.shipping.suite import ShippingError
from rocmtest.workspace.tree import names_in, tests_folder


@click.command("install")
@_options.build_dir
@click.option("--prefix", type=_options.FOLDER, required=True, help="Install under this folder.")
@suite_options
def command(build_dir: Path, prefix: Path, wanted: Wanted) -> None:
    """Install tests, so that another machine can run them.

    It copies the tests into the prefix, together with a .pyz file that runs them with Python alone.
    """
    settings = Settings.read()
    if not (wanted.ctest or wanted.pytest or names_in(build_dir)):
        wanted = wanted._replace(ctest=build_dir if (build_dir / TESTFILE).is_file() else None)
    adjust = Adjustments(wanted.include, wanted.exclude)
    if not (wanted.ctest or wanted.pytest) and names_in(build_dir):
        wanted = wanted._replace(include=(), exclude=())
    if not (shipment := wanted.shipment(settings)):
        environ = {**settings.environ, **adjust.as_variable()}
        steps.install(build_dir, prefix, replace(settings, environ=environ))
        return
    folder = prefix / tests_folder(name := shipment.suite.name)
    if name in names_in(prefix):
        raise ShippingError(f"{folder} has the tests of another {name}; give another --name")
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        pyz = build_suite_pyz(Path(scratch), name, settings)
        shipment.write_into(folder)
        write_if_changed(folder / pyz.name, pyz.read_bytes(), executable=True)
    click.echo(f"-- Installed: {folder / pyz.name} ({size_of(folder)} with its files)")
