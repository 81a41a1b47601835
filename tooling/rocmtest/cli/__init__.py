"""The `rocmtest` command. Each module here whose name has no leading underscore is a subcommand."""

import io
import os
import sys
from collections.abc import Sequence

from rocmtest.cli._entry_point import EntryPoint
from rocmtest.process.interrupts import interrupt_on_termination
from rocmtest.process.leak_checker import exiting_without_leak_check

__all__ = ["main"]


def main(args: Sequence[str] | None = None) -> None:
    if args is not None:
        return start(args, "rocmtest", EntryPoint())
    with exiting_without_leak_check():
        return start(sys.argv[1:], "rocmtest", EntryPoint(owns_process=True))


def start(words: Sequence[str], program: str, entry_point: EntryPoint) -> None:
    interrupt_on_termination()
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 (it may have been closed)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A file's name may be any bytes.
        is_utf8 = sys.stdout.encoding == "utf-8"
        sys.stdout.reconfigure(errors="surrogateescape" if is_utf8 else "backslashreplace")
    if words and words[0] == "run":  # Importing click would take as long as twenty short tests.
        from rocmtest.cli.run import run

        sys.exit(run(words[1:], entry_point))
    if words and words[0] == "ctest":
        from rocmtest.cli._ctest.main import main as ctest

        sys.exit(ctest(words[1:], entry_point))
    from rocmtest.cli._commands import cli

    # The words are passed explicitly. Otherwise click on Windows would expand wildcards and
    # variables in filters and commands.
    cli.main(words, prog_name=program, obj=entry_point)
