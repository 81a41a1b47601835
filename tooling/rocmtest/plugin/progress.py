"""On a terminal, a few lines below pytest's: how far the run is, what is running, and time left."""

import shutil
import time
from collections.abc import Callable, Sequence

import pytest

from rocmtest.engine.backlog import Job
from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.engine.forecast import Forecast
from rocmtest.plugin import internals

WAITING = "Waiting for a GPU or slot that another run on this machine holds"
_MOST_LINES = 8
_ERASE_BELOW = "\x1b[J"


class Progress:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._terminal = config.pluginmanager.get_plugin("terminalreporter")
        self._said_waiting = self._is_drawn = self._is_live = False
        self._done = self._total = 0

    def expect(self, dispatcher: Dispatcher, jobs: Sequence[Job], total: int) -> None:
        self._dispatcher, self._total, self._done = dispatcher, total, 0
        option, terminal = self._config.option, self._terminal
        # A test that writes to the terminal itself would write over us.
        shared = option.capture in ("no", "tee-sys") or getattr(option, "usepdb", False)
        if self._is_live:
            self._forecast = Forecast(jobs, dispatcher.pool)
        elif terminal and terminal.isatty() and terminal.hasmarkup and not shared:
            self._is_live, self._forecast = True, Forecast(jobs, dispatcher.pool)
            self._file = internals.terminal_file(self._config)
            internals.wrap_terminal_writes(self._config, self._erasing_first)

    def finished(self, job: Job, seconds: float) -> None:
        self._done = min(self._done + 1, self._total)
        if self._is_live:
            self._forecast.finished(job, seconds)

    def waiting_for_another_run(self) -> None:
        if self._terminal and not self._said_waiting:
            self._said_waiting = True
            self._terminal.write_line(WAITING)
            self._terminal.flush()

    def tick(self) -> None:
        if not self._is_live:
            return
        size, column = (
            shutil.get_terminal_size(),
            self._config.get_terminal_writer().width_of_current_line,
        )
        lines = [line[: size.columns - 1] for line in self._lines(min(_MOST_LINES, size.lines - 3))]
        # The cursor goes back to where pytest left it.
        back = f"\x1b[{len(lines)}A\x1b[{column % size.columns + 1}G"
        self._file.write(_ERASE_BELOW + "".join(f"\n{line}" for line in lines) + back)
        self._file.flush()
        self._is_drawn = True

    def close(self) -> None:
        self._erase()
        self._is_live = False

    def _lines(self, room: int) -> list[str]:
        now, running = time.monotonic(), self._dispatcher.running
        left = self._forecast.seconds_left({job: now - each.since for job, each in running.items()})
        heading = f"{self._done} of {self._total} done, {len(running)} running"
        if self._dispatcher.round > 1:
            heading = f"round {self._dispatcher.round}: {heading}"
        lines = [heading if left is None else f"{heading}, about {_clock(left)} left"]
        for job, (lease, since) in list(running.items())[: max(room, 0)]:
            where = f"GPU {','.join(each.label for each in lease.devices)}" if lease.devices else ""
            name = (job.current or job.id).partition("::")[2] or job.id
            lines.append(f"  {where:7} {_clock(now - since):>6}  {ascii(name)[1:-1]}")
        return lines

    def _erase(self) -> None:
        if self._is_drawn:
            self._is_drawn = False
            self._file.write(_ERASE_BELOW)

    def _erasing_first(self, write: Callable[..., None]) -> Callable[..., None]:
        def erase_and_write(text: str, *, flush: bool = False) -> None:
            if "\n" in text:  # otherwise it stays on pytest's own line
                self._erase()
            write(text, flush=flush)

        return erase_and_write


def _clock(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return (
        f"{minutes}:{rest:02}" if minutes < 60 else f"{minutes // 60}:{minutes % 60:02}:{rest:02}"
    )
