"""The command that repeats a failure."""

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
#: In the output folder, so that a repeat leaves the run's reports alone. No test's has a dot.
_REPEAT_FOLDER = "repeat.out"


def repeat_command(
    context: Context, test: Test, after: Sequence[str] = (), devices: Sequence[str] = ()
) -> str:
    """`after` is as in a Verdict. `devices` are the labels of the GPUs to repeat it on."""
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
    """For a file that could not be imported, or a program whose tests could not be listed."""
    if not result.outcome.is_bad or result.repeat or not (path := _file_of(context, result.id)):
        return result
    command = _command(context, [_name(context, result.id, path)], _arguments(context))
    return replace(result, repeat=command)


def _file_of(context: Context, test: str) -> Path | None:
    """An id starts from one of the run's sources, or from a folder above that."""
    options = context.options
    for source in (Path(os.path.abspath(options.here / path_in(s))) for s in options.sources):
        for path in (folder / path_in(test) for folder in (*source.parents, source)):
            if path.is_relative_to(source) and path.exists():
                return path
    return None


def _arguments(context: Context) -> list[str]:
    """Those of the run, without the ones that choose its tests or place its reports."""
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
    """The pool confines a test of any kind, whether it runs in a program or in a worker."""
    pool = list(devices)
    if test.relations and test.relations.requires and not test.needs.devices:
        # Its fixtures may need more devices. A run hands out the first that are free.
        pool += [label for label in context.gpus.labels if label not in devices]
    kept = without_options(arguments, {"--gpu-pool", "--expect-gpus", "--require"})
    # `--require gpus=8` would refuse the smaller pool, so only the names are given again.
    required = [f"--require={name}" for name in sorted(context.options.required)]
    return [*kept, *required, f"--gpu-pool={','.join(pool)}"]


def _name(context: Context, test: str, path: Path) -> str:
    """Inside the .pyz the bundled suites have no lasting path, but their ids work anywhere."""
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
