"""`rocmtest cmake-dir`."""

import click

from rocmtest.workspace import sources


@click.command("cmake-dir")
def command() -> None:
    """Print the folder of RocmTest.cmake, for CMAKE_MODULE_PATH."""
    click.echo(sources.CMAKE)
