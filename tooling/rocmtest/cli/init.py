"""`rocmtest init`."""

import os
import shlex
import textwrap
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.process.conventions import require_linux
from rocmtest.workspace.scaffold import new_project, template_for, write_project

_LISTS = Path("CMakeLists.txt")


def _folder(context: click.Context, argument: click.Parameter, text: str) -> Path:
    if not text:  # as an unset variable gives, and the system would take it for `.`
        raise click.BadParameter("it is empty; give . for the current folder")
    return Path(os.fsdecode(_options.FOLDER.convert(text, argument, context)))


@click.command("init")
@click.argument("folder", metavar="DIR", callback=_folder)
@click.option(
    "--name", help="Use this name in share/NAME/tests/NAME-tests.pyz. [default: from DIR]"
)
def command(folder: Path, name: str | None) -> None:
    """Create a project with example tests.

    The project has a HIP test, a Python test and a benchmark. Existing files are kept.
    """
    require_linux("init, whose project must be built,")
    project, kept = new_project(folder, name), []
    for path, written in write_project(project):
        click.echo(f"wrote {path}" if written else f"kept  {path}, which was there already")
        kept += [] if written else [path]
    if _LISTS in kept:
        lines = template_for(project.name)[_LISTS].partition("\n\n")[2]
        click.echo(f"\nAdd this to your {_LISTS}:\n\n{textwrap.indent(lines, '  ')}", nl=False)
    steps = [f"cd {shlex.quote(str(folder))}"] if folder != Path.cwd() else []
    steps += ["rocmtest build", "rocmtest run"]
    click.echo(f"\nThe project {project.name} is ready. Next:\n\n  {' && '.join(steps)}")
