"""Describes a worker that crashed, hung or exited, and what that means for its test."""

import os
import re
import signal
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rocmtest.engine.headline import headline_for
from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import CRASH, TIMEOUT, Ending, Outcome, Verdict
from rocmtest.process import Finished, Log
from rocmtest.process.log import shortened
from rocmtest.run.tests import Observation

_FATAL = re.compile(r"(?m)^Fatal Python error: (Seg|Abo|Bus|Flo|Ill)")
_SIGNALS = {"Seg": "SIGSEGV", "Abo": "SIGABRT", "Bus": "SIGBUS", "Flo": "SIGFPE", "Ill": "SIGILL"}
_PYTHON_FRAME = re.compile(r'(?m)^  File "(.*)", line (\d+) in (.*)$')
#: These packages are at the bottom of every test's stack. A thread that has no other frames belongs
#: to the worker itself.
_OF_THE_WORKER = re.compile(r"[/\\](?:_pytest|pluggy|execnet|xdist|rocmtest)[/\\]|^<string>")
#: Below this frame, a native stack says no more than Python's does.
_IN_THE_INTERPRETER = re.compile(r"(?m)^#.* _PyEval_EvalFrameDefault .*\n(?:[#(].*\n)*")
_HANDLER = "<signal handler called>"


class Death(NamedTuple):
    returncode: int
    seconds: float
    #: This is set if the worker was killed for exceeding this timeout.
    timeout: float | None = None
    #: These two fields have the raw output of faulthandler and of the debugger.
    python_stacks: str = ""
    native_stacks: str = ""
    #: What the running test had printed.
    output: str = ""
    #: This is pytest's own error, if pytest failed and the process did not crash.
    error: str = ""

    @property
    def ending(self) -> str:
        """Says how the worker ended, in words that can follow its name."""
        return "failed" if self.error else self.as_program("").ending

    @property
    def stack(self) -> str:
        python, native = _tidy(self.python_stacks), self.native_stacks
        if not self.timeout and _HANDLER in native:
            thread = next(
                each for each in re.split(r"(?m)^(?=Thread )", native) if _HANDLER in each
            )
            native = thread.rpartition(_HANDLER)[2].strip()
        native = _IN_THE_INTERPRETER.sub("", f"{native}\n").strip()
        parts = (
            f"{title}:\n{text}" for title, text in (("Python", python), ("Native", native)) if text
        )
        return shortened("\n\n".join(parts))

    def described(self, worker: str, when: str) -> str:
        """Describes a death that cannot be blamed on any test."""
        first = f"worker {worker} died {when}: it {self.ending}"
        return "\n\n".join(filter(None, [first, self.error, self.output, self.stack]))

    def as_program(self, log: str) -> Finished:
        given = self.returncode, self.seconds, self.timeout, bool(self.timeout)
        return Finished(("python",), *given, Log(log), None, None)


def signal_in(python_stacks: str) -> int:
    """Returns the signal that faulthandler has reported in these stacks, or 0."""
    found = _FATAL.search(python_stacks)
    return getattr(signal, _SIGNALS[found[1]]) if found else 0


def with_death(seen: Observation, death: Death, sandbox: Sandbox) -> Observation:
    """Adds the worker's death to what it had reported. Its output is saved in the sandbox."""
    log = sandbox.save_text("worker", death.output) if death.output else None
    finished = death.as_program(str(log or ""))
    said = finished.ending if death.timeout else f"its process {finished.ending}"
    cause = (log and not death.timeout and headline_for(finished, said)) or said
    if death.error:
        cause = f"pytest itself failed in its worker: {death.error.strip().splitlines()[-1]}"
    frames = _PYTHON_FRAME.findall(_tidy(death.python_stacks))
    if frames and cause == said:
        path, line, function = frames[0]
        where = f"in {function} at {os.path.basename(path)}:{line}"
        cause = f"{said if death.timeout else finished.signal or said} {where}"
    ending = Ending(
        "python",
        finished.exit_code,
        finished.signal,
        finished.timed_out,
        death.seconds,
        death.timeout,
    )
    seen = seen._replace(
        seconds=death.seconds,
        details="\n\n".join(filter(None, [seen.details, cause, death.error])),
        output=seen.output or shortened(death.output, whole=log),
        stack=death.stack,
        endings=(*seen.endings, ending),
        folder=sandbox.path if sandbox.has_folder else None,
        may_repeat=True,
    )
    if seen.has_verdict:
        return seen._replace(teardown_error=cause)
    was_set_up = bool(seen.worker)  # The report of its setup names the worker.
    verdict = replace(
        seen.verdict, outcome=Outcome.FAILED if was_set_up else Outcome.ERROR, reason=cause
    )
    how = TIMEOUT if death.timeout else CRASH
    return seen._replace(verdict=verdict, has_verdict=True, started=was_set_up, ending=how)


def never_started(text: str, start: float) -> Observation:
    return Observation(Verdict(Outcome.ERROR, text), start, started=False, may_repeat=False)


def _tidy(python_stacks: str) -> str:
    """Lists the crashed thread first, or else the main thread, which faulthandler lists last."""
    threads = re.split(r"(?m)^(?=(?:Current thread|Thread) 0x)", python_stacks)[:0:-1]
    if signal_in(python_stacks):
        threads.sort(key=lambda thread: not thread.startswith("Current"))
    return "\n\n".join(filter(None, (_own_frames(thread.splitlines()) for thread in threads)))


def _own_frames(lines: Sequence[str]) -> str:
    frames = [(line, found) for line in lines if (found := _PYTHON_FRAME.match(line))]
    while frames and _OF_THE_WORKER.search(frames[-1][1][1]):
        frames.pop()
    return "\n".join([lines[0], *(line for line, _ in frames)]) if frames else ""
