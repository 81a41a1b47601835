"""Writes and reads results.jsonl, which gets a line as each test starts and as it ends.

Its first lines describe the run itself, so that a run which died can still be reported.
"""

import contextlib
import json
import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.files import DAMAGE, StoredFileError, check_format, check_size
from rocmtest.model import Attempt, Outcome, Result, Run, Verdict, first_line, naming
from rocmtest.model.judging import one_for_each_test
from rocmtest.model.unfinished import dead_run
from rocmtest.process import guard
from rocmtest.process.conventions import BINARY
from rocmtest.reports.result_lines import ResultEncoder, encode
from rocmtest.reports.run_file import FORMAT, result_of, run_of

JOURNAL = "results.jsonl"
_LONGEST_START = 1 << 16
_MOST_WAITING = 200
#: A test that has ended in a batch is given by its id, its verdict, its start and its seconds.
Interim = tuple[str, Verdict, float, float]


class Journal:
    def __init__(self, path: Path) -> None:
        #: This error kept some results out of the file.
        self.fault: OSError | None = None
        self._results: list[Result] = []
        self._waiting: list[str] = []
        self._encode, self._size = ResultEncoder({"format": FORMAT}), 0
        self._file: int | None = None
        try:
            flags = os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND | BINARY
            self._file = os.open(path, flags, 0o666)
            guard.keep_synced(self._file, path)
        except OSError as error:
            self.fault = error

    def describe(self, run: Run) -> None:
        """Records the run itself. `run.not_started` lists all the tests that it plans to run."""
        self._write(encode({"format": FORMAT, "run": run}) + "\n")

    def note_start(self, test: str, after: str = "", ended: Sequence[Interim] = ()) -> None:
        """Records that a test starts.

        In a batch, `after` is the previous test, and `ended` has the tests that have finished but
        have no final result yet.
        """
        more = f', "after": {encode(after)}' if after else ""
        if ended:
            rows = [
                (name, verdict.outcome, verdict.reason and first_line(verdict.reason), start, took)
                for name, verdict, start, took in ended
            ]
            more += f', "ended": {encode(rows)}'
        self._write(f'{{"format": {FORMAT}, "started": {encode(test)}{more}}}\n')

    def append(self, result: Result, *, may_wait: bool = False) -> None:
        """Records a result. It may wait in a buffer if an earlier line already has its outcome."""
        self._results.append(result)
        self._waiting.append(self._encode(result))
        if not may_wait or len(self._waiting) >= _MOST_WAITING:
            self.flush()

    def flush(self) -> None:
        if self._waiting:
            lines, self._waiting = self._waiting, []
            self._write("\n".join([*lines, ""]))

    def sync(self) -> None:
        """Writes the journal to disk now, for a line that must survive a crash of the machine."""
        if self._file is not None:
            with contextlib.suppress(OSError):
                getattr(os, "fdatasync", os.fsync)(self._file)

    def read(self) -> list[Result]:
        self.flush()
        return one_for_each_test(self._results)

    def close(self) -> None:
        if self._file is not None:
            os.close(self._file)

    def _write(self, text: str) -> None:
        """Nothing is buffered, so the line is there whatever becomes of this process."""
        self.flush()
        if self.fault or self._file is None:
            return
        line = rest = text.encode()
        try:
            while rest:
                rest = rest[os.write(self._file, rest) :]
        except OSError as error:
            self.fault = error
            with contextlib.suppress(OSError):
                os.ftruncate(self._file, self._size)  # This removes a half-written line.
            return
        self._size += len(line)


def last_started(path: Path) -> str:
    """Returns the test whose start is the journal's last line, or an empty string."""
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - _LONGEST_START, 0))
        line = file.read().rstrip().rpartition(b"\n")[2]
    with contextlib.suppress(*DAMAGE):
        return str(json.loads(line)["started"])
    return ""


def read_unfinished(path: Path, how: str = "did not finish") -> Run:
    """Rebuilds a run that left a journal and no reports. It always counts as failed."""
    run, results, damaged = None, [], []
    running: dict[str, None] = {}
    #: These tests ended in a batch. A final result replaces each of them.
    interim: dict[str, Result] = {}
    check_size(path)
    with path.open("rb") as file:
        # A kill may cut the last line short, and a machine's crash may leave zeros.
        for number, line in enumerate((line for line in file if line.endswith(b"\n")), 1):
            try:
                stored = json.loads(line)
                check_format(path, stored["format"], FORMAT)
                if "run" in stored:
                    run = run_of(stored["run"])
                elif "started" in stored:
                    running.pop(str(stored.get("after")), None)
                    running[str(stored["started"])] = None
                    for test, outcome, message, start, seconds in stored.get("ended", ()):
                        attempt = Attempt(float(start), float(seconds), "", "batch")
                        interim[test] = Result(test, Outcome(outcome), message, attempts=(attempt,))
                        running.pop(test, None)
                else:
                    results.append(result_of(stored))
                    running.pop(results[-1].id, None)
                    interim.pop(results[-1].id, None)
            except DAMAGE:
                damaged.append(str(number))
    if run is None:
        raise StoredFileError(
            f"{path} does not say which run it belongs to; "
            "the run died as it started, or its disk was full"
        )
    run = replace(run, seconds=max(path.stat().st_mtime - run.started, 0.0))
    damage = naming(f"{path} has damaged lines", damaged)
    return dead_run(run, how, results, interim, running, damage)
