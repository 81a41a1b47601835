"""Describes how the command was started, and lists its subcommands."""

import os
import sys
from collections.abc import Sequence
from typing import NamedTuple


class EntryPoint(NamedTuple):
    #: The command that starts another run in the same way.
    launcher: Sequence[str] = (sys.executable, "-m", "rocmtest", "run")
    pytest_args: Sequence[str] = ()
    pyz: str = ""
    #: This is False if another program has called us, since its process must not be forked.
    owns_process: bool = False


def subcommands() -> list[str]:
    names = (name.removesuffix(".py") for name in os.listdir(os.path.dirname(__file__)))
    return sorted(name.replace("_", "-") for name in names if not name.startswith(("_", ".")))
