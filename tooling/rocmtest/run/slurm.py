"""Implements `--slurm N`, which runs the same command as N shards of a Slurm job array."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from signal import SIGTERM

from rocmtest.distribute.durations import remember, write_durations
from rocmtest.distribute.joining import join_runs, read_output
from rocmtest.distribute.slurm import Array, Ended
from rocmtest.errors import SchedulingError
from rocmtest.files import StoredFileError
from rocmtest.model import ExitStatus, Run
from rocmtest.model.unfinished import unfinished_tests
from rocmtest.reports.journal import JOURNAL
from rocmtest.reports.run_file import RUN_FILE, read_run, write_run
from rocmtest.run.arguments import without_options
from rocmtest.run.context import Context
from rocmtest.run.durations import durations_file, known_durations
from rocmtest.run.options import words_of
from rocmtest.run.repeat import REPORT_OPTIONS, SLURM_OPTIONS

_SBATCH_FLAGS = {"partition": "--partition=", "gpus": "--gres=gpu:", "time": "--time="}
_say = functools.partial(print, flush=True)


def run_on_slurm(context: Context) -> int:
    options, folder, environ = context.options, context.output, context.settings.environ
    array = _array_of(context)
    try:
        ended = array.run(_say)
        again = replace(array, commands=_making_up(context, array, ended), suffix=".again")
        warnings = [_loss(context, array, number, ended[number]) for number in again.commands]
        made_up = _run_again(again, warnings)
    except KeyboardInterrupt:
        return ExitStatus.INTERRUPTED
    folders, lost = [], []
    for number, first in ended.items():
        if number not in made_up or again.commands[number] != array.commands[number]:
            folders.append(array.shard_folder(number))
        last, its_array = (made_up[number], again) if number in made_up else (first, array)
        lost += [] if last.has_result else [_loss(context, its_array, number, last)]
    folders += map(again.shard_folder, made_up)
    status = join_runs(
        list(filter(_has_records, folders)),
        folder,
        _say,
        lost=lost,
        warnings=warnings,
        junit_path=options.junit.path if options.junit else None,
        old=context.baseline,
        environ=environ,
    )
    if (folder / RUN_FILE).is_file():
        remember(durations_file(context), read_run(folder / RUN_FILE).results)
    return status


def _array_of(context: Context) -> Array:
    options, folder = context.options, context.output
    write_durations(folder / "split-by.json", known_durations(context))
    command = [*_command(context), f"--durations-file={folder / 'split-by.json'}", "--shared-tree"]
    count = options.slurm
    commands = {number: [*command, f"--shard={number}/{count}"] for number in range(1, count + 1)}
    named = {flag: vars(options)[f"slurm_{name}"] for name, flag in _SBATCH_FLAGS.items()}
    sbatch = [flag + value for flag, value in named.items() if value]
    sbatch += [word for words in options.sbatch for word in words_of("--sbatch", words)]
    # The merge writes the one step summary, and the nodes may not even see that file.
    env = {k: v for k, v in context.settings.environ.items() if k != "GITHUB_STEP_SUMMARY"}
    return Array(commands, folder, options.here, sbatch, env)


def _command(context: Context, *left_out: str) -> list[str]:
    options, unwanted = context.options, {*SLURM_OPTIONS, *REPORT_OPTIONS, *left_out}
    return [*options.launcher, *without_options(options.arguments, unwanted)]


def _making_up(
    context: Context, array: Array, ended: Mapping[int, Ended]
) -> dict[int, Sequence[str]]:
    """Returns a command for each lost task that runs its unfinished tests, but no failed ones."""
    commands = {}
    for number in (number for number, each in ended.items() if each.deserves_another_try):
        run = _what_it_left(array.shard_folder(number))
        if not (run and run.results):
            commands[number] = array.commands[number]
        elif tests := _unsettled(run, ended[number]):
            rest = array.shard_folder(number) / "unfinished.json"
            write_run(rest, replace(run, results=(), selected=(), not_started=tuple(tests)))
            # As a shard, the run does not change the durations, and leaves --require to the merge.
            own = [f"--rerun-from={rest}", "--shard=1/1"]
            commands[number] = [*_command(context, "--rerun-from"), *own]
    return commands


def _run_again(again: Array, losses: Sequence[str]) -> dict[int, Ended]:
    """Submits the second job. If Slurm refuses it, the first job's results are still merged."""
    if not again.commands:
        return {}
    _say("\n".join([*losses, "The tests that did not finish are submitted once more"]))
    try:
        return again.run(_say)
    except SchedulingError as error:
        _say(str(error))
        return {}


def _unsettled(run: Run, ended: Ended) -> list[str]:
    """Returns the tests that a lost task must run again.

    Slurm also signals a preempted task's programs, and one may die of that before the run notices.
    Such a test has not really failed.
    """
    if not (tests := unfinished_tests(run)) or not ended.state.startswith("PREEMPTED"):
        return tests
    # A shell whose child died of the signal exits with 128 and its number.
    killed = (r for r in run.results if r.signal == "SIGTERM" or r.exit_code == 128 + SIGTERM)
    return [*tests, *(each.id for each in killed if each.outcome.is_bad and not each.timed_out)]


def _what_it_left(folder: Path) -> Run | None:
    try:
        return read_output(folder)
    except (StoredFileError, OSError):
        return None


def _loss(context: Context, array: Array, number: int, ended: Ended) -> str:
    return (
        f"shard {number}/{context.options.slurm} was lost (Slurm last said "
        f"{ended.state or 'nothing'}); see {array.log(number)}"
    )


def _has_records(folder: Path) -> bool:
    return (folder / RUN_FILE).is_file() or (folder / JOURNAL).is_file()
