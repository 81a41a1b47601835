"""Writes out the commands that were run, for a person to run again."""

import contextlib
import os
import shlex
import sys
from collections.abc import Mapping, Sequence

from rocmtest.process.conventions import TEMPORARY_VARIABLES, WINDOWS
from rocmtest.process.finished import Finished
from rocmtest.process.secrets import secrets_in, shell_words, variables_by_value
from rocmtest.process.windows import cmd

SCRIPT_NAME = "repeat.cmd" if WINDOWS else "repeat.sh"
#: Inherited variables that change how GPU programs behave, and so belong to a repeat.
TELLING_VARIABLES = (
    *("ROC", "HSA_", "HIP_", "AMD", "GPU_", "CUDA_", "NCCL_", "RCCL_", "MIOPEN_", "OMP_"),
    *("THEROCK_", "BENCHMARK_DB_", "LD_LIBRARY_PATH", "LD_PRELOAD"),
)


def command_line(finished: Finished, ambient: Mapping[str, str], *, brief: bool = False) -> str:
    """With what differs from `ambient`. `brief` is for reading, not for running."""
    variables, starts_clean, secrets = _environment(finished, ambient, brief)
    if WINDOWS:
        return _after_settings(variables, finished.command, secrets)
    settings = [f"{name}={value}" for name, value in variables.items()]
    clean = ["-i"] if starts_clean else []
    prefix = ["env", *clean, *settings] if settings or clean else []
    # env would take a program with = in its path for one more variable.
    launcher = ["nice", "-n0"] if prefix and "=" in finished.command[0] else []
    return shell_words([*prefix, *launcher, *finished.command], secrets)


def line_to_paste(
    folder: object, variables: Mapping[str, str], words: Sequence[str], secrets: Mapping[str, str]
) -> str:
    """It enters the folder, and runs the command with those variables."""
    if WINDOWS:
        return f"{_entering(folder)} && {_after_settings(variables, words, secrets)}"
    settings = (f"{name}={shlex.quote(value)}" for name, value in variables.items())
    return " ".join([_entering(folder), "&&", *settings, shell_words(words, secrets)])


def transcript(runs: Sequence[Finished], ambient: Mapping[str, str]) -> str:
    parts = []
    for finished in runs:
        parts.append(f"$ {_entering(finished.cwd)}")
        parts.append(f"$ {command_line(finished, ambient, brief=True)}")
        if finished.log.path.is_file():
            parts.append(finished.log.excerpt().rstrip("\n"))
        parts.append(f"[{finished.ending}; it ran for {finished.seconds:.2f} s]")
    return "\n".join(parts)


def replay_script(
    runs: Sequence[Finished], ambient: Mapping[str, str], links: Sequence[str], folder: str
) -> str | bytes:
    """`links` were linked into `folder` while the programs ran. May raise ValueError."""
    secrets = {name for finished in runs for name in secrets_in(finished.env or {})}
    remarks = ["Runs this test's programs again, and fails if any of them does."]
    if names := sorted(filter(str.isidentifier, secrets)):
        remarks.append(f"Left out as secrets: {' '.join(names)}")
    if sys.platform == "win32":
        from rocmtest.process.windows import repeating
        from rocmtest.process.windows.family import find_program

        body: list[str] = []
        for finished in runs:
            variables, _, hidden = _environment(finished, ambient, False)
            unset = dict.fromkeys(sorted(ambient.keys() - (finished.env or ambient).keys()), "")
            (name, *words), cwd = finished.command, str(finished.cwd)
            with contextlib.suppress(OSError):  # the test may have removed it
                name = find_program(name, cwd, finished.env or ambient)
            words = [name, *words]
            body += repeating.steps(words, cwd, unset | variables, variables_by_value(hidden))
        return repeating.script(remarks, body)
    lines = ["#!/bin/sh", *(f"# {each}" for each in remarks), "status=0"]
    lines += [shlex.join(["ln", "-sfn", p, f"{folder}/{os.path.basename(p)}"]) for p in links]
    for finished in runs:
        lines.append(f"{_entering(finished.cwd)} || exit")
        lines.append(f"{command_line(finished, ambient)} || status=$?")
    return "\n".join([*lines, "exit $status", ""])


def _environment(
    finished: Finished, ambient: Mapping[str, str], brief: bool
) -> tuple[dict[str, str], bool, dict[str, str]]:
    """The variables to set, whether all others are to go first, and the secrets."""
    env = dict(ambient if finished.env is None else finished.env)
    secrets = secrets_in({**ambient, **env})
    starts_clean = not (WINDOWS or ambient.keys() <= env.keys())  # cmd has no `env -i`
    hidden = {*secrets, *(("PWD", *TEMPORARY_VARIABLES) if brief else ())}
    variables = {
        name: value
        for name, value in sorted(env.items())
        if name not in hidden
        and not name.startswith("PYTEST_")
        and (
            starts_clean
            or ambient.get(name) != value
            or (not brief and name.startswith(TELLING_VARIABLES))
        )
    }
    return variables, starts_clean, secrets


def _entering(folder: object) -> str:
    return cmd.change_folder(str(folder)) if WINDOWS else f"cd {shlex.quote(str(folder))}"


def _after_settings(
    variables: Mapping[str, str], words: Sequence[str], secrets: Mapping[str, str]
) -> str:
    settings = (cmd.setting(*each, variables_by_value(secrets)) for each in variables.items())
    return " && ".join([*settings, shell_words(words, secrets)])
