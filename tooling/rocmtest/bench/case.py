"""One extended test, ready to run, and what an adapter needs in order to make some."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from rocmtest.bench.config import Config
from rocmtest.bench.credentials import public_arguments
from rocmtest.bench.output import Measurement
from rocmtest.config.conditions import arch_fits
from rocmtest.config.fields import Field
from rocmtest.config.settings import Settings
from rocmtest.model import Bounds
from rocmtest.process.conventions import LIBRARY_PATH, path_argument, split_words
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.tree import Tree

Parser = Callable[[str], Sequence[Measurement]]
#: In a command, this stands for a new file, which is then read in place of the program's output.
OUTPUT_FILE = "@output_file@"
_LONGEST_FILTER = 40


@dataclass(frozen=True)
class Case:
    name: str
    command: tuple[str, ...]
    #: For a benchmark, this finds the scores in its output.
    parse: Parser | None = None
    #: For a functional test, this raises if the output is wrong. It may return a remark.
    check: Callable[[str], str] | None = None
    #: This identifies the case in the history. If it is empty, the arguments do.
    identity: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: Path | None = None
    exit_code: int = 0
    #: In seconds.
    timeout: float = 1800
    threshold: float | None = None
    bounds: Bounds = (None, None)
    gpus: int = 1
    #: The platform that its program was built for, if rocmtest built it.
    platform: Platform | None = None
    #: The words that make the program measure only the names that match the expression at {}.
    filter_flag: tuple[str, ...] = ()
    #: What to run instead when the output matches.
    fallback: "tuple[re.Pattern[str], Case] | None" = None
    zero_is_healthy: bool = False
    #: Why its program may not be run.
    fault: str = ""
    #: These values go into the result file.
    extras: Mapping[str, Any] = field(default_factory=dict)

    @property
    def arguments(self) -> str:
        return public_arguments(self.identity or shlex.join(self.command[1:]))

    def command_for(self, names: Collection[str], output_file: Path) -> list[str]:
        """Returns the command. With `names`, the program may measure only those scores."""
        file = path_argument(output_file)
        words = [word.replace(OUTPUT_FILE, file) for word in self.command]
        plain = all(name.isascii() and name.isprintable() for name in names)
        if self.filter_flag and plain and 0 < len(names) <= _LONGEST_FILTER:
            # re.escape also escapes ordinary characters, which POSIX expressions refuse.
            own = (name.removeprefix(f"{self.name}/") for name in names)
            escaped = (re.sub(r"[.^$|()\[{*+?\\]", r"\\\g<0>", name) for name in own)
            expression = f"^({'|'.join(escaped)})$"
            words += [word.format(expression) for word in self.filter_flag]
        return words


def renamed(parse: Parser, name: str, **more: Any) -> Parser:
    """Gives the case's name to the score of a tool whose output does not identify the case."""
    return lambda text: [replace(parse(text)[-1], name=name, **more)]


def prefixed(parse: Parser, name: str) -> Parser:
    """Puts a prefix before a program's scores, since another program may use the same names."""
    return lambda text: [replace(each, name=f"{name}/{each.name}") for each in parse(text)]


def flags(values: Mapping[str, object]) -> list[str]:
    """Turns names and values into words such as `-m 5 --lda 5`."""
    pairs = ((f"{'-' * min(len(name), 2)}{name}", str(value)) for name, value in values.items())
    return [word for pair in pairs for word in pair]


def split(command: Field) -> list[str]:
    """Splits a command into words, and only then expands variables, which may hold spaces."""
    if isinstance(command.required().value, list):
        return [word.text() for word in command]
    try:
        words = split_words(replace(command, expand=str).text())
    except ValueError as error:
        command.refuse(f"cannot be split into words: {error}")
    return [replace(command, value=word).text() for word in words] or command.refuse("is empty")


@dataclass(frozen=True)
class AdapterInputs:
    """What an adapter makes its cases from."""

    config: Config
    settings: Settings
    tree: Tree
    gpus: tuple[Gpu, ...]
    #: How many of the GPUs one test can lease. With 0 it can lease them all.
    device_count: int = 0

    @property
    def families(self) -> list[str]:
        return self.settings.families or [gpu.arch for gpu in self.gpus[:1] if gpu.arch]

    def for_family(self, by_family: Field, *, besides: Collection[str] = ()) -> Field:
        """Returns the entry for this machine's family. An exact name wins over a pattern."""
        names = [name for name in by_family.names() if name not in besides]
        exact = [name for name in names if name in self.families]
        fitting = [name for name in names if any(_fits(name, own) for own in self.families)]
        return by_family[(exact or fitting or [""])[0]]

    def with_overrides(self, block: Field) -> Field:
        return block.overlaid(self.for_family(block["gpu_overrides"]))

    def tool(self, name: str) -> str:
        """Returns the path of a ROCm tool, or its bare name if it is missing."""
        found = shutil.which(name, path=self.settings.rocm_search_path)
        return os.path.abspath(found) if found else name

    def any_program(self, name: str) -> str | None:
        """Looks for a program among ROCm's tools, and then on PATH."""
        folders = (self.settings.rocm_search_path, self.settings.search_path())
        return shutil.which(name, path=os.pathsep.join(folders))

    @property
    def library_path(self) -> dict[str, str]:
        if self.settings.rocm.is_system:
            return {}
        libraries = self.settings.rocm.lib
        folders = [str(libraries), self.settings.environ.get(LIBRARY_PATH)]
        return {LIBRARY_PATH: os.pathsep.join(filter(None, folders))} if libraries.is_dir() else {}


def _fits(name: str, family: str) -> bool:
    """gfx110X fits gfx110X-all and gfx1101, and gfx94X-dcgpu fits gfx942."""
    chip, _, kind = name.lower().partition("-")
    own_chip, _, own_kind = family.lower().partition("-")
    same_chip = arch_fits(chip, own_chip)
    return same_chip and (kind == own_kind or not (kind and own_kind))
