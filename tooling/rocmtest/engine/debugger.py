"""Finds gdb, or a GPU vendor's build of it, and builds the commands that start it."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.system.gpu import Platform
from rocmtest.workspace.platforms import TARGETS

VARIABLE = "ROCMTEST_DEBUGGER"
NO_DEBUGGER = "there is no rocgdb, cuda-gdb or gdb here"
BACKTRACE = "backtrace 64"
LARGEST_ANSWER = 1 << 22
_OF_A_STACK = re.compile(r"(?m)^(?:#\d+ .*|Thread \d+(?:\.\d+)? \(.*|\(More stack frames.*)$")
#: The program needs these variables unchanged, but they could break the debugger itself.
_NOT_FOR_THE_DEBUGGER = ("LD_", "PYTHON", "SHELL", "DEBUGINFOD_")
#: Without these commands, the program's environment and addresses would differ from those of a
#: plain run.
_FAITHFUL = (
    "unset environment LINES",
    "unset environment COLUMNS",
    "set disable-randomization off",
)
#: These commands let the debugger follow the programs that a script starts.
FOLLOW_CHILDREN = ("set detach-on-fork off", "set schedule-multiple on")


@dataclass(frozen=True)
class Debugger:
    path: str

    @property
    def name(self) -> str:
        return os.path.basename(self.path)

    def in_batch(self, commands: Sequence[str], *arguments: str) -> list[str]:
        quiet = ("-iex", "set print symbol-loading off", "-iex", "set width 0")
        return [self.path, "-nx", "-batch", *quiet, *_each_as_option(commands), *arguments]

    def for_a_person(self, command: Sequence[str], env: Mapping[str, str], cwd: str) -> list[str]:
        commands = [*_FAITHFUL, f"set exec-wrapper {shlex.join(restoring(env))}"]
        if not is_compiled(shutil.which(command[0], path=env.get("PATH")) or command[0], cwd):
            commands += [*FOLLOW_CHILDREN, "set breakpoint pending on"]
            command = ["/usr/bin/env", *command]
        options = ["-quiet", "-return-child-result", *_each_as_option(commands)]
        return [self.path, *options, "--args", *command]

    def unattended(self, script: str, command: Sequence[str]) -> list[str]:
        return self.in_batch([*_FAITHFUL, f"source {script}"], "--args", *command)


def is_turned_off(settings: Settings) -> bool:
    return settings.environ.get(VARIABLE, "").lower() == "none"


def find_debugger(settings: Settings, platform: Platform) -> Debugger | None:
    if is_turned_off(settings):
        return None
    named = settings.environ.get(VARIABLE, "")
    folders = [str(settings.cuda_bin)]
    folders += [str(settings.rocm.bin)] if platform is Platform.AMD else []
    path = os.pathsep.join([settings.search_path(), *folders])
    for name in [named] if named else TARGETS[platform].debuggers:
        if found := shutil.which(name, path=path):
            return Debugger(os.path.abspath(found))
    if named:
        raise SettingError(
            f"{VARIABLE} names {named}, which is not a program; correct it, or set it to none"
        )
    return None


def own_environment(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the debugger's own variables, given those of its program."""
    kept = {k: v for k, v in env.items() if not k.startswith(_NOT_FOR_THE_DEBUGGER)}
    return kept | {"SHELL": "/bin/sh"}


def restoring(env: Mapping[str, str]) -> list[str]:
    """Returns a command that gives the program back what `own_environment` took away."""
    taken = [f"{k}={v}" for k, v in env.items() if k.startswith(_NOT_FOR_THE_DEBUGGER)]
    return ["/usr/bin/env", "-u", "SHELL", *taken]


def is_compiled(program: str, cwd: str | os.PathLike[str] | None) -> bool:
    try:
        with open(os.path.join(cwd or "", program), "rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False


def stack_lines(said: str) -> str:
    return "\n".join(_OF_A_STACK.findall(said))


def _each_as_option(commands: Sequence[str]) -> list[str]:
    return [word for command in commands for word in ("-ex", command)]
