"""Builds the command that repeats a failure."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.model import Result, path_in, polluter_id, split_pinned
from rocmtest.run.arguments import without_options
from rocmtest.run.context import Context
from rocmtest.run.tests import Test

SLURM_OPTIONS = ("--slurm", "--slurm-partition", "--slurm-gpus", "--slurm-time", "--sbatch")
REPORT_OPTIONS = (
    *("--output-dir", "--output-log", "--junit-xml", "--junitxml"),
    *("--durations-file", "--compare-with"),
)
_SELECTION_OPTIONS = (
    *("-k", "-n", "--numprocesses", "--dist", "--shard", "--deselect", "--reruns"),
    *("--label", "--exclude-label", "--rerun-from"),
)
_DROPPED_SWITCHES = ("--lf", "--last-failed", "--sw", "--stepwise", "-q", "-x", "--record")
#: A repeat writes to this subfolder, so that it leaves the run's reports alone. The dot keeps it
#: apart from the tests' folders.
_REPEAT_FOLDER = "repeat.out"


def repeat_command(
    context: Context, test: Test, after: Sequence[str] = (), devices: Sequence[str] = ()
) -> str:
    """Returns the command that repeats a test on the GPUs with the labels in `devices`.

    `after` names the tests that must run before it for the failure to show.
    """
    arguments = _arguments(context)
    if devices and list(devices) != context.gpus.labels:
        arguments = _on_devices(context, test, devices, arguments)
    name = _name(context, split_pinned(test.id)[0], test.path)
    root = Path(str(test.path).removesuffix(str(Path(path_in(test.id)))))  # Ids start from it.
    polluters = (polluter_id(test.id, each) for each in after)
    earlier = [_name(context, split_pinned(each)[0], root / path_in(each)) for each in polluters]
    together = [f"--batch={len(after) + 1}"] if after and test.spec else []
    return _command(context, [*earlier, name], [*arguments, *together])


def with_repeat_command(context: Context, result: Result) -> Result:
    """Adds a command to the error of a file that could not be imported or listed."""
    if not result.outcome.is_bad or result.repeat or not (path := _file_of(context, result.id)):
        return result
    command = _command(context, [_name(context, result.id, path)], _arguments(context))
    return replace(result, repeat=command)


def _file_of(context: Context, test: str) -> Path | None:
    """Finds a test's file. Its id starts from one of the run's sources, or a folder above one."""
    options = context.options
    for source in (Path(os.path.abspath(options.here / path_in(s))) for s in options.sources):
        for path in (folder / path_in(test) for folder in (*source.parents, source)):
            if path.is_relative_to(source) and path.exists():
                return path
    return None


def _arguments(context: Context) -> list[str]:
    """Returns the run's arguments, without those that choose tests or place reports."""
    dropped = {*SLURM_OPTIONS, *REPORT_OPTIONS, *_SELECTION_OPTIONS}
    arguments = without_options(context.options.arguments, dropped)
    arguments = [word for word in arguments if word not in _DROPPED_SWITCHES]
    for named in context.options.paths:
        if named in arguments:
            del arguments[len(arguments) - 1 - arguments[::-1].index(named)]
    return arguments


def _on_devices(
    context: Context, test: Test, devices: Sequence[str], arguments: Sequence[str]
) -> list[str]:
    """Adds a --gpu-pool of these devices, which confines native and Python tests alike."""
    pool = list(devices)
    if test.relations and test.relations.requires and not test.needs.devices:
        # Its fixtures may need more devices. A run hands out the first that are free.
        pool += [label for label in context.gpus.labels if label not in devices]
    kept = without_options(arguments, {"--gpu-pool", "--expect-gpus", "--require"})
    # `--require gpus=8` would refuse the smaller pool, so only the names are given again.
    required = [f"--require={name}" for name in sorted(context.options.required)]
    return [*kept, *required, f"--gpu-pool={','.join(pool)}"]


def _name(context: Context, test: str, path: Path) -> str:
    """Names a test for the command line.

    A bundled suite is named by its id, since its path inside the .pyz does not last.
    """
    suites, (_, colons, name) = context.options.suites, test.partition("::")
    return test if suites and path.is_relative_to(suites) else f"{path}{colons}{name}"


def _command(context: Context, names: Sequence[str], arguments: Sequence[str]) -> str:
    from rocmtest.process.replay import line_to_paste
    from rocmtest.process.secrets import secrets_in

    options = context.options
    environ = context.settings.environ
    secrets = secrets_in(environ)
    variables = {key: value for key, value in sorted(environ.items()) if key not in secrets}
    if options.therock:
        variables |= {"SHARD_INDEX": "1", "TOTAL_SHARDS": "1"}
    here, output = options.here, context.output / _REPEAT_FOLDER
    aside = f"--output-dir={output.relative_to(here) if output.is_relative_to(here) else output}"
    words = [*options.launcher, *names, aside, *arguments]
    return line_to_paste(here, variables, words, secrets)
