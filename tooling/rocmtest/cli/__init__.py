"""The `rocmtest` command.

Each module here whose name has no leading underscore is a subcommand and defines `command`.
Only the one that was asked for is imported.
"""

import importlib
import io
import pkgutil
import sys
from collections.abc import Sequence
from typing import Any

import click

from rocmtest import __version__, process
from rocmtest.cli._entry_point import EntryPoint
from rocmtest.errors import RocmtestError

__all__ = ["main"]


def subcommands() -> list[str]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))


class _Subcommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return subcommands()

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in subcommands():
            return None
        module = importlib.import_module(f"{__name__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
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
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may be any bytes
        is_utf8 = sys.stdout.encoding == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if is_utf8 else "backslashreplace")


def main(args: Sequence[str] | None = None) -> None:
    process.interrupt_on_termination()
    # Given none, click on Windows would expand wildcards and variables in filters and commands.
    words = sys.argv[1:] if args is None else args
    cli.main(words, prog_name="rocmtest", obj=EntryPoint(owns_process=args is None))
