"""`rocmtest ctest`, as click lists it. The command starts without click, which would drop `--`."""

from collections.abc import Sequence

import click

from rocmtest.cli._entry_point import EntryPoint


@click.command(
    "ctest",
    add_help_option=False,
    context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False},
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
@click.pass_context
def command(context: click.Context, arguments: Sequence[str]) -> None:
    """Run the tests of a CTest tree, with ctest's own command line."""
    from rocmtest.cli._ctest.main import main

    context.exit(main(arguments, context.obj or EntryPoint()))
