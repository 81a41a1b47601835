"""Writes out the commands that were run, for a person to run again."""

import os
import shlex
from collections.abc import Mapping, Sequence

from rocmtest.process.finished import Finished
from rocmtest.process.secrets import secrets_in, shell_words

#: Inherited variables that change how GPU programs behave, and so belong to a repeat.
TELLING_VARIABLES = (
    *("ROC", "HSA_", "HIP_", "AMD", "GPU_", "CUDA_", "NCCL_", "RCCL_", "MIOPEN_", "OMP_"),
    *("THEROCK_", "BENCHMARK_DB_", "LD_LIBRARY_PATH", "LD_PRELOAD"),
)


def command_line(finished: Finished, ambient: Mapping[str, str], *, brief: bool = False) -> str:
    """With `env` for what differs from `ambient`. `brief` is for reading, not for running."""
    env = dict(ambient if finished.env is None else finished.env)
    secrets = secrets_in({**ambient, **env})
    starts_clean = not ambient.keys() <= env.keys()
    hidden = {*secrets, *(("PWD", "TMPDIR") if brief else ())}
    variables = [
        f"{name}={value}"
        for name, value in sorted(env.items())
        if name not in hidden
        and not name.startswith("PYTEST_")
        and (
            starts_clean
            or ambient.get(name) != value
            or (not brief and name.startswith(TELLING_VARIABLES))
        )
    ]
    clean = ["-i"] if starts_clean else []
    prefix = ["env", *clean, *variables] if variables or clean else []
    # env would take a program with = in its path for one more variable.
    launcher = ["nice", "-n0"] if prefix and "=" in finished.command[0] else []
    return shell_words([*prefix, *launcher, *finished.command], secrets)


def transcript(runs: Sequence[Finished], ambient: Mapping[str, str]) -> str:
    parts = []
    for finished in runs:
        parts.append(f"$ cd {shlex.quote(str(finished.cwd))}")
        parts.append(f"$ {command_line(finished, ambient, brief=True)}")
        if finished.log.path.is_file():
            parts.append(finished.log.excerpt().rstrip("\n"))
        parts.append(f"[{finished.ending}; it ran for {finished.seconds:.2f} s]")
    return "\n".join(parts)


def replay_script(
    runs: Sequence[Finished], ambient: Mapping[str, str], links: Sequence[str], folder: str
) -> str:
    """`links` were linked into `folder` while the programs ran."""
    secrets = {name for finished in runs for name in secrets_in(finished.env or {})}
    lines = ["#!/bin/sh", "# Runs this test's programs again, and fails if any of them does."]
    if names := sorted(filter(str.isidentifier, secrets)):
        lines.append(f"# Left out as secrets: {' '.join(names)}")
    lines.append("status=0")
    lines += [shlex.join(["ln", "-sfn", p, f"{folder}/{os.path.basename(p)}"]) for p in links]
    for finished in runs:
        lines.append(f"cd {shlex.quote(str(finished.cwd))} || exit")
        lines.append(f"{command_line(finished, ambient)} || status=$?")
    return "\n".join([*lines, "exit $status", ""])
