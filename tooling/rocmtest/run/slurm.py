"""`--slurm N`: this same run, as N shards of a Slurm job array."""

import functools

from rocmtest.distribute.durations import remember, write_durations
from rocmtest.distribute.joining import join_runs
from rocmtest.distribute.slurm import Array
from rocmtest.model import ExitStatus
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import RUN_FILE, read_run
from rocmtest.run.arguments import without_options
from rocmtest.run.context import Context
from rocmtest.run.durations import durations_file, known_durations
from rocmtest.run.options import words_of
from rocmtest.run.repeat import REPORT_OPTIONS, SLURM_OPTIONS

_SBATCH_FLAGS = {"partition": "--partition=", "gpus": "--gres=gpu:", "time": "--time="}


def run_on_slurm(context: Context) -> int:
    options, folder, environ = context.options, context.output, context.settings.environ
    write_durations(folder / "split-by.json", known_durations(context))
    arguments = without_options(options.arguments, {*SLURM_OPTIONS, *REPORT_OPTIONS})
    command = [*options.launcher, *arguments, f"--durations-file={folder / 'split-by.json'}"]
    named = {flag: vars(options)[f"slurm_{name}"] for name, flag in _SBATCH_FLAGS.items()}
    sbatch = [flag + value for flag, value in named.items() if value]
    sbatch += [word for words in options.sbatch for word in words_of("--sbatch", words)]
    array = Array(command, options.slurm, folder, options.here, sbatch, environ)
    say = functools.partial(print, flush=True)
    try:
        lost = array.run(say)
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    shards = map(array.shard_folder, range(1, options.slurm + 1))
    found = [each for each in shards if (each / RUN_FILE).is_file() or (each / JOURNAL).is_file()]
    junit, old = options.junit.path if options.junit else None, context.baseline
    status = join_runs(found, folder, say, lost=lost, junit_path=junit, old=old, environ=environ)
    if (folder / RUN_FILE).is_file():
        remember(durations_file(context), read_run(folder / RUN_FILE).results)
    return status
