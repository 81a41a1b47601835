"""The command that repeats a failure."""

import shlex
import sys
from collections.abc import Container, Sequence
from pathlib import Path

import pytest

from rocmtest.model import split_pinned
from rocmtest.plugin.context import context_of
from rocmtest.plugin.output import output_root
from rocmtest.process.replay import line_to_paste
from rocmtest.process.secrets import secrets_in

SLURM_OPTIONS = ("--slurm", "--slurm-partition", "--slurm-gpus", "--slurm-time", "--sbatch")
REPORT_OPTIONS = (
    "--output-dir",
    "--output-log",
    "--junit-xml",
    "--junitxml",
    "--durations-file",
    "--compare-with",
)
_SELECTION_OPTIONS = ("-k", "-n", "--numprocesses", "--dist", "--shard", "--deselect", "--reruns")
_OUR_SELECTION_OPTIONS = ("--label", "--exclude-label", "--rerun-from")
_SELECTION_SWITCHES = ("--lf", "--last-failed", "--sw", "--stepwise", "-q", "-x")
#: In the output folder, so that a repeat leaves the run's reports alone. No test's has a dot.
_REPEAT_FOLDER = "repeat.out"


def invocation(config: pytest.Config) -> tuple[list[str], list[str]]:
    """How the user starts a run, and the arguments that they gave this one."""
    arguments = list(config.invocation_params.args)
    if launcher := config.getini("rocmtest_launcher"):
        own = arguments[arguments.index(f"rocmtest_launcher={launcher}") + 1 :]
        return shlex.split(launcher), own
    return [sys.executable, "-m", "pytest"], arguments


def without_options(arguments: Sequence[str], options: Container[str]) -> list[str]:
    """Drop options that take one value, however each is written."""
    kept, words = [], iter(arguments)
    for word in words:
        if word in options:
            next(words, None)
        elif word.partition("=")[0] not in options and word[:2] not in options:
            kept.append(word)
    return kept


def repeat_command(
    config: pytest.Config,
    path: Path,
    nodeid: str,
    after: Sequence[str] = (),
    *,
    is_among_peers: bool = False,
) -> str:
    """`after` is as in a Verdict. A test of one device is repeated on that one alone, or on all."""
    launcher, arguments = invocation(config)
    nodeid, devices = split_pinned(nodeid)
    if devices and not is_among_peers:
        arguments = without_options(arguments, {"--gpu-pool", "--expect-gpus"})
        arguments.append(f"--gpu-pool={','.join(devices)}")
    arguments = without_options(
        arguments, {*SLURM_OPTIONS, *REPORT_OPTIONS, *_SELECTION_OPTIONS, *_OUR_SELECTION_OPTIONS}
    )
    arguments = [word for word in arguments if word not in _SELECTION_SWITCHES]
    for named in config.option.file_or_dir:
        if named in arguments:
            del arguments[len(arguments) - 1 - arguments[::-1].index(named)]
    # Inside the .pyz the bundled suites have no lasting path, but their ids work anywhere.
    bundled = config.getini("rocmtest_run") and path.is_relative_to(config.rootpath)
    test = nodeid if bundled else f"{path}::{nodeid.partition('::')[2]}"
    environ = context_of(config).settings.environ
    secrets = secrets_in(environ)
    variables = {name: value for name, value in sorted(environ.items()) if name not in secrets}
    if config.option.rocmtest_therock:
        variables |= {"SHARD_INDEX": "1", "TOTAL_SHARDS": "1"}
    earlier = [f"{test.rpartition('::')[0]}::{name}" for name in after]
    together = [f"--gtest-batch={len(after) + 1}"] if after else []
    here, output = config.invocation_params.dir, output_root(config) / _REPEAT_FOLDER
    aside = f"--output-dir={output.relative_to(here) if output.is_relative_to(here) else output}"
    words = [*launcher, *earlier, test, aside, *arguments, *together]
    return line_to_paste(here, variables, words, secrets)
