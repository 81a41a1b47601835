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
    """Compile the test programs, or this folder's CMake project.

    It configures the build folder if necessary, and the folder remembers its options. The command
    exits with 3 if only some targets failed.
    """
    settings = Settings.read()
    steps.configure(build_dir, options, settings, only_if_needed=True)
    steps.build(build_dir, settings, jobs=jobs)
