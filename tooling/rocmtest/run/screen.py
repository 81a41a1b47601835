"""The screen that a run writes to. It is our own terminal, unless a door supplies another."""

import contextlib
import os
import shutil
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple, TextIO

from rocmtest.run.output import ConsoleCopy


class Style(Enum):
    """Each value is the style's code for a terminal."""

    PLAIN = ""
    GOOD = "32"
    WARNING = "33"
    BAD = "1;31"
    HEADING = "1"
    #: The title of a part of a failure.
    PART = "2"


class Line(NamedTuple):
    text: str
    style: Style = Style.PLAIN


class Screen(ABC):
    #: A terminal on which lines may be drawn below the text, and erased again.
    live: TextIO | None = None

    @abstractmethod
    def write(self, text: str, style: Style = Style.PLAIN) -> None:
        """Writes the text, starting on a new line."""

    @property
    def column(self) -> int:
        return 0


class Terminal(Screen):
    def __init__(self, copy: ConsoleCopy, *, monochrome: bool) -> None:
        self._copy, self._file, variables = copy, sys.stdout, os.environ
        is_terminal = self._file.isatty() and variables.get("TERM") != "dumb"
        is_forced = variables.get("FORCE_COLOR") or variables.get("PY_COLORS") == "1"
        is_refused = monochrome or variables.get("NO_COLOR") or variables.get("PY_COLORS") == "0"
        # Windows's older consoles would print the codes as they are.
        is_terminal = is_terminal and (sys.platform != "win32" or "WT_SESSION" in variables)
        self._has_colour = bool(is_terminal or is_forced) and not is_refused
        self.live = self._file if is_terminal and self._has_colour else None

    def write(self, text: str, style: Style = Style.PLAIN) -> None:
        if rule := {Style.HEADING: "=", Style.PART: "-"}.get(style):
            text = f" {text} ".center(shutil.get_terminal_size().columns - 1, rule)
        complaint = self._copy.write(f"{text}\n")
        if self._has_colour and style.value:
            text = f"\x1b[{style.value}m{text}\x1b[0m"
        with outlasting_its_reader(self._file):
            self._file.write(f"{text}\n{complaint}")
            self._file.flush()  # The log of a job that is killed must have it.


@contextlib.contextmanager
def outlasting_its_reader(file: TextIO) -> Iterator[None]:
    """Ignores a closed pipe, as after `| head`, since the tests and the reports must go on."""
    try:
        yield
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), file.fileno())
