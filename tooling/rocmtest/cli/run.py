"""`rocmtest run`."""

import sys
from collections.abc import Sequence

import click

from rocmtest.settings import Settings
from rocmtest.workspace.sources import suites_folder


@click.command(
    "run",
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("pytest_args", nargs=-1, type=click.UNPROCESSED)
def command(pytest_args: Sequence[str]) -> None:
    """Run the tests. Takes pytest's arguments."""
    settings = Settings.read()
    suites = suites_folder(settings)
    ours = ["-p", "rocmtest.plugin", "-c", str(suites / "pytest.ini"), f"--rootdir={suites}"]
    ours += ["-o", "rocmtest_run=true", "-o", f"cache_dir={settings.cache_dir / 'pytest'}"]

    import pytest  # here, so that listing the subcommands stays quick

    sys.exit(pytest.main([*ours, *pytest_args]))
