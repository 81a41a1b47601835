"""The subcommands, as click knows them. Only the one that was asked for is imported."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

import click

from rocmtest import __version__
from rocmtest.cli._entry_point import EntryPoint, subcommands
from rocmtest.cli.run import run
from rocmtest.errors import RocmtestError


def command_with_own_parser(
    name: str, text: str, main: Callable[[Sequence[str], EntryPoint], int]
) -> click.Command:
    """Makes a subcommand that click only lists. `main` reads its arguments and prints its help."""
    settings = {"ignore_unknown_options": True, "allow_interspersed_args": False}

    @click.command(name, help=text, add_help_option=False, context_settings=settings)
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    @click.pass_context
    def command(context: click.Context, arguments: Sequence[str]) -> None:
        context.exit(main(arguments, context.obj or EntryPoint()))

    return command


_run = command_with_own_parser("run", "Run tests, and write their reports.", run)


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return subcommands()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in subcommands():
            return None
        module = importlib.import_module(f"{__package__}.{cmd_name.replace('-', '_')}")
        command: click.Command = _run if cmd_name == "run" else module.command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly on this one, as `| head` expects
        except (RocmtestError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=_Subcommands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__)
def cli() -> None:
    """Build, run and ship tests for GPU software."""
