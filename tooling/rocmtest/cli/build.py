"""`rocmtest build`."""

from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.workspace import steps


@click.command("build")
@_options.build_options
@_options.build_dir
@_options.jobs
def command(options: steps.BuildOptions, build_dir: Path, jobs: int | None) -> None:
    """Configure and compile the test programs, or the CMake project in this folder.

    A build folder remembers its options. Exits with 3 if only some targets failed.
    """
    settings = Settings.read()
    steps.configure(build_dir, options, settings, only_if_needed=True)
    steps.build(build_dir, settings, jobs=jobs)
