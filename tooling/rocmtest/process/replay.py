"""Writes out the commands that were run, for a person to run again."""

import contextlib
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rocmtest.process.conventions import TEMPORARY_VARIABLES, WINDOWS
from rocmtest.process.environment import RUNTIME_VARIABLES, Environment
from rocmtest.process.finished import Finished
from rocmtest.process.secrets import looks_secret, secrets_in, shell_words, variables_by_value
from rocmtest.process.windows import cmd

SCRIPT_NAME = "repeat.cmd" if WINDOWS else "repeat.sh"


class _Changes(NamedTuple):
    """The changes that turn the run's environment into that of one program."""

    values: dict[str, str]
    #: The names of the variables that the program did not get.
    removed: list[str]
    #: The names of the variables that it got, but whose values are not recorded.
    unrecorded: list[str]
    secrets: dict[str, str]


def command_line(finished: Finished, ambient: Mapping[str, str], *, brief: bool = False) -> str:
    """Returns the command with its changes to `ambient`. A `brief` line is only for reading."""
    changes = _changes(finished, ambient, brief)
    if WINDOWS:
        return _after_settings(changes.values, finished.command, changes.secrets)
    if len(changes.removed) <= len(changes.unrecorded):
        options = [f"-u {shlex.quote(name)}" for name in changes.removed]
    else:  # The program inherited only a few variables, as under a profiler.
        passed = filter(str.isidentifier, [] if brief else changes.unrecorded)
        options = ["-i", *(f'${{{name}+"{name}=${name}"}}' for name in passed)]
    settings = [f"{name}={value}" for name, value in changes.values.items()]
    prefix = ["env", *options] if settings or options else []
    # env would take a program with = in its path for one more variable.
    launcher = ["nice", "-n0"] if prefix and "=" in finished.command[0] else []
    words = [*settings, *launcher, *finished.command]
    return " ".join([*prefix, shell_words(words, changes.secrets)])


def line_to_paste(
    folder: object, variables: Mapping[str, str], words: Sequence[str], secrets: Mapping[str, str]
) -> str:
    """Returns a line that enters the folder, and runs the command with these variables."""
    if WINDOWS:
        return f"{_entering(folder)} && {_after_settings(variables, words, secrets)}"
    settings = (f"{name}={shell_words([value], secrets)}" for name, value in variables.items())
    return " ".join([_entering(folder), "&&", *settings, shell_words(words, secrets)])


def transcript(runs: Sequence[Finished], ambient: Mapping[str, str], headline: str = "") -> str:
    """Returns each command and its output. A long log keeps the line that `headline` quotes."""
    parts = []
    for finished in runs:
        parts.append(f"$ {_entering(finished.cwd)}")
        parts.append(f"$ {command_line(finished, ambient, brief=True)}")
        if finished.log.path.is_file():
            quoted = headline if headline or not finished.ok else None
            parts.append(finished.log.excerpt(headline=quoted).rstrip("\n"))
        parts.append(f"[{finished.ending}; it ran for {finished.seconds:.2f} s]")
    return "\n".join(parts)


def replay_script(
    runs: Sequence[Finished], ambient: Mapping[str, str], links: Sequence[str], folder: str
) -> str | bytes:
    """Returns the script, which also recreates the `links` in `folder`. May raise ValueError."""
    changes = [_changes(finished, ambient, False) for finished in runs]
    remarks = [
        "Runs this test's programs again, and fails if any of them does.",
        "Variables that are not set here come from your own environment.",
    ]
    set_in_the_run = {
        name
        for finished, each in zip(runs, changes, strict=True)
        for name in filter(str.isidentifier, each.unrecorded)
        if ambient.get(name) != (finished.env or ambient)[name]
    }
    if set_in_the_run:
        remarks.append(f"These were set too, and may be secret: {' '.join(sorted(set_in_the_run))}")
    if sys.platform == "win32":
        from rocmtest.process.windows import repeating
        from rocmtest.process.windows.family import find_program

        body: list[str] = []
        for finished, each in zip(runs, changes, strict=True):
            (name, *words), cwd = finished.command, str(finished.cwd)
            with contextlib.suppress(OSError):  # The test may have removed it.
                name = find_program(name, cwd, finished.env or ambient)
            words = [name, *words]
            names = variables_by_value(each.secrets, [*words, *each.values.values()])
            body += repeating.steps(words, cwd, each.values, each.removed, names)
        return repeating.script(remarks, body)
    lines = ["#!/bin/sh", *(f"# {each}" for each in remarks), "status=0"]
    lines += [shlex.join(["ln", "-sfn", p, f"{folder}/{os.path.basename(p)}"]) for p in links]
    for finished in runs:
        lines.append(f"{_entering(finished.cwd)} || exit")
        lines.append(f"{command_line(finished, ambient)} || status=$?")
    return "\n".join([*lines, "exit $status", ""])


def _changes(finished: Finished, ambient: Mapping[str, str], brief: bool) -> _Changes:
    env = ambient if finished.env is None else finished.env
    inherited = env.inherited if isinstance(env, Environment) else ambient
    left_out = ("PWD", *TEMPORARY_VARIABLES) if brief else ()
    values, unrecorded = {}, []
    for name, value in sorted(env.items()):
        if name in left_out or name.startswith("PYTEST_"):
            continue
        # What the run has put on PATH is needed to find the program.
        is_own = value != ambient.get(name) and (name == "PATH" or value != inherited.get(name))
        is_telling = name in RUNTIME_VARIABLES and not (brief and value == ambient.get(name))
        if (is_own or is_telling) and not looks_secret(name, value):
            values[name] = value
        else:
            unrecorded.append(name)
    removed = [name for name in sorted({*ambient, *inherited} - {*env}) if name[:7] != "PYTEST_"]
    secrets = secrets_in(ambient) | (secrets_in(env) if isinstance(env, Environment) else {})
    return _Changes(values, removed, unrecorded, secrets)


def _entering(folder: object) -> str:
    return cmd.change_folder(str(folder)) if WINDOWS else f"cd {shlex.quote(str(folder))}"


def _after_settings(
    variables: Mapping[str, str], words: Sequence[str], secrets: Mapping[str, str]
) -> str:
    names = variables_by_value(secrets, list(variables.values()))
    settings = (cmd.setting(*each, names) for each in variables.items())
    return " && ".join([*settings, shell_words(words, secrets)])
