"""The command that repeats a failure."""

from collections.abc import Sequence

from rocmtest.model import split_pinned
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
_SELECTION_SWITCHES = ("--lf", "--last-failed", "--sw", "--stepwise", "-q", "-x")
#: In the output folder, so that a repeat leaves the run's reports alone. No test's has a dot.
_REPEAT_FOLDER = "repeat.out"


def repeat_command(
    context: Context, test: Test, after: Sequence[str] = (), *, is_among_peers: bool = False
) -> str:
    """`after` is as in a Verdict. A test of one device is repeated on that one alone, or on all."""
    from rocmtest.process.replay import line_to_paste
    from rocmtest.process.secrets import secrets_in

    options, (name, devices) = context.options, split_pinned(test.id)
    arguments = without_options(
        options.arguments, {*SLURM_OPTIONS, *REPORT_OPTIONS, *_SELECTION_OPTIONS}
    )
    if devices and not is_among_peers:
        arguments = without_options(arguments, {"--gpu-pool", "--expect-gpus"})
        arguments.append(f"--gpu-pool={','.join(devices)}")
    arguments = [word for word in arguments if word not in _SELECTION_SWITCHES]
    for named in options.paths:
        if named in arguments:
            del arguments[len(arguments) - 1 - arguments[::-1].index(named)]
    # Inside the .pyz the bundled suites have no lasting path, but their ids work anywhere.
    if not (options.suites and test.path.is_relative_to(options.suites)):
        name = f"{test.path}::{name.partition('::')[2]}"
    environ = context.settings.environ
    secrets = secrets_in(environ)
    variables = {key: value for key, value in sorted(environ.items()) if key not in secrets}
    if options.therock:
        variables |= {"SHARD_INDEX": "1", "TOTAL_SHARDS": "1"}
    earlier = [f"{name.rpartition('::')[0]}::{each}" for each in after]
    together = [f"--batch={len(after) + 1}"] if after else []
    here, output = options.here, context.output / _REPEAT_FOLDER
    aside = f"--output-dir={output.relative_to(here) if output.is_relative_to(here) else output}"
    words = [*options.launcher, *earlier, name, aside, *arguments, *together]
    return line_to_paste(here, variables, words, secrets)
