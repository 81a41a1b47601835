"""Runs shards as one Slurm job array, and waits for them."""

import itertools
import os
import re
import shlex
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmtest import process
from rocmtest.config.fields import Field
from rocmtest.errors import SchedulingError
from rocmtest.files import write_if_changed
from rocmtest.reports.old_reports import remove_reports_in
from rocmtest.reports.run_file import RUN_FILE

_COMMAND_SECONDS = 120
_FIRST_POLL, _SLOWEST_POLL = 0.5, 10.0
#: This is long enough for slurmctld to restart or fail over.
_PATIENCE_SECONDS = 300
#: How long a shared file system may take to show a file that another node wrote.
_LATENCY_VARIABLE, _LATENCY_SECONDS = "ROCMTEST_SLURM_LATENCY", 60
_ENDED = re.compile(
    "BOOT_FAIL|CANCELLED|COMPLETED|DEADLINE|FAILED|NODE_FAIL|OUT_OF_MEMORY|PREEMPTED|TIMEOUT"
)


class Ended(NamedTuple):
    #: The last state that Slurm gave. It is empty if Slurm never showed the task.
    state: str
    has_result: bool

    @property
    def deserves_another_try(self) -> bool:
        """Says whether to submit the task again, which is never after a cancel or a timeout."""
        if self.state.startswith(("PREEMPTED", "NODE_FAIL", "BOOT_FAIL")):
            return True
        was_stopped = not self.state or self.state.startswith(("CANCELLED", "TIMEOUT", "DEADLINE"))
        return not (self.has_result or was_stopped)


@dataclass(frozen=True)
class Array:
    #: The command of each task, by the task's number. --output-dir is added to it.
    commands: Mapping[int, Sequence[str]]
    #: This folder must be on a file system that the nodes share.
    folder: Path
    cwd: Path
    sbatch_options: Sequence[str]
    env: Mapping[str, str]
    #: This is added to the names of the tasks' folders and logs if they replace lost tasks.
    suffix: str = ""

    def shard_folder(self, number: int) -> Path:
        return self.folder / f"shard-{number}{self.suffix}"

    def log(self, number: int) -> Path:
        return self.folder / f"shard-{number}{self.suffix}.log"

    def run(self, say: Callable[[str], None]) -> dict[int, Ended]:
        """Runs the job, and returns how each task ended. It cancels the job if we are stopped."""
        given = Field(self.env.get(_LATENCY_VARIABLE) or None, "the environment", _LATENCY_VARIABLE)
        latency, count = given.number(_LATENCY_SECONDS, low=0), len(self.commands)
        job, cluster = self._submit()
        shards = f"{count} shard{'s' if count > 1 else ''}"
        say(f"Submitted Slurm job {job}: {shards}, with output in {self.folder}")
        try:
            states = self._wait(job, cluster, say)
        except BaseException:
            self._slurm("scancel", *cluster, job)
            say(f"Cancelled Slurm job {job}")
            raise
        if len(states) < count:  # Tasks that squeue never showed may still be running.
            self._slurm("scancel", *cluster, job)
        self._wait_for_results(list(states), latency, say)
        return {n: Ended(states.get(n, ""), self._has_result(n)) for n in self.commands}

    def _has_result(self, number: int) -> bool:
        folder = self.shard_folder(number)
        try:
            # An NFS client remembers that a name is absent until it reads the folder again.
            is_listed = folder.name in os.listdir(self.folder) and RUN_FILE in os.listdir(folder)
            return is_listed and (folder / RUN_FILE).stat().st_size > 0
        except OSError:
            return False

    def _wait_for_results(
        self, ended: list[int], seconds: float, say: Callable[[str], None]
    ) -> None:
        deadline = time.monotonic() + seconds
        late = [number for number in ended if not self._has_result(number)]
        if late and seconds:
            say(f"Waiting up to {seconds:g} s for the results of {len(late)} of the shards")
        while late and time.monotonic() < deadline:
            time.sleep(_FIRST_POLL)
            late = [number for number in late if not self._has_result(number)]

    def _submit(self) -> tuple[str, list[str]]:
        """Submits the job, and returns its id and any option that names its cluster."""
        for stale in filter(Path.is_dir, self.folder.glob(f"shard-[0-9]*{self.suffix}")):
            remove_reports_in(stale)  # An old result must not stand in for a lost shard's.
        script = self.folder / "job.sh"
        write_if_changed(script, self._script(), executable=True)
        logs = f"{str(self.folder).replace('%', '%%')}/shard-%a{self.suffix}.log"
        try:
            finished, output = self._slurm(
                *(
                    "sbatch",
                    "--parsable",
                    "--job-name=rocmtest",
                    f"--array={_ranges(self.commands)}",
                ),
                "--export=ALL",  # A site may set SBATCH_EXPORT=NONE. The user's own option wins.
                *(f"--chdir={self.cwd}", f"--output={logs}", *self.sbatch_options, str(script)),
            )
        finally:
            # Slurm has its own copy. The command may hold a secret, and this folder gets published.
            script.unlink(missing_ok=True)
        job = re.search(r"(?m)^(\d+)(?:;(\S+))?$", output)
        if not (finished.ok and job):
            raise SchedulingError(f"sbatch {finished.ending}: {output.strip()}")
        return job[1], [f"--clusters={job[2]}"] if job[2] else []

    def _script(self) -> str:
        """Writes the tasks' common arguments only once, since Slurm limits a script's size."""
        columns = zip(*self.commands.values(), strict=False)
        common = len(list(itertools.takewhile(lambda words: len(set(words)) == 1, columns)))
        lines = ["#!/bin/sh", "case $SLURM_ARRAY_TASK_ID in"]
        lines += [f"{n}) set -- {shlex.join(own[common:])} ;;" for n, own in self.commands.items()]
        command = shlex.join(next(iter(self.commands.values()))[:common])
        output = f'{shlex.quote(str(self.folder))}/shard-"$SLURM_ARRAY_TASK_ID"{self.suffix}'
        return "\n".join([*lines, "esac", f'exec {command} "$@" --output-dir={output}', ""])

    def _wait(self, job: str, cluster: list[str], say: Callable[[str], None]) -> dict[int, str]:
        states: dict[int, str] = {}
        pause, last_answer, shown = _FIRST_POLL, time.monotonic(), ""
        while True:
            finished, output = self._slurm(
                *("squeue", *cluster, "--noheader", "--array", "--states=all", f"--jobs={job}"),
                "--format=%K %T %r",
            )
            # Slurm forgets a job some minutes after it ends.
            if finished.ok or "Invalid job id" in output:
                last_answer = time.monotonic()
                rows = re.findall(r"(?m)^(\d+) (\w+) *(.*)", output)
                now = {int(task): state for task, state, _ in rows}
                states |= now
                reasons = {
                    int(task): why.strip() for task, state, why in rows if state == "PENDING"
                }
                if (line := _progress(states, reasons)) != shown:
                    say(f"Shards: {(shown := line)}")
                if all(map(_ENDED.match, now.values())):
                    return states
            elif time.monotonic() - last_answer > _PATIENCE_SECONDS:
                raise SchedulingError(f"squeue {finished.ending}: {output.strip()}")
            time.sleep(pause)
            pause = min(pause * 1.2, _SLOWEST_POLL)

    def _slurm(self, *command: str) -> tuple[process.Finished, str]:
        # These set filters, which could hide our job.
        env = {k: v for k, v in self.env.items() if not k.startswith(("SQUEUE_", "SCANCEL_"))}
        try:
            return process.capture(command, timeout=_COMMAND_SECONDS, env=env)
        except process.CannotStart as error:
            raise SchedulingError(f"{error}; --slurm needs Slurm's commands on PATH") from error


def _ranges(numbers: Iterable[int]) -> str:
    runs = itertools.groupby(enumerate(sorted(numbers)), lambda pair: pair[1] - pair[0])
    spans = ([number for _, number in run] for _, run in runs)
    return ",".join(f"{span[0]}-{span[-1]}" for span in spans)


def _progress(states: Mapping[int, str], reasons: Mapping[int, str]) -> str:
    """Counts the tasks by state. Only the reason for waiting shows that one can never start."""
    counts = Counter(
        state.lower() + ("" if reasons.get(task, "") in ("", "None") else f" ({reasons[task]})")
        for task, state in states.items()
    )
    return ", ".join(f"{count} {state}" for state, count in sorted(counts.items()))
