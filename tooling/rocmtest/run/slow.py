"""Reports a test that has been running for a long time."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.model import own_name
from rocmtest.reports.journal import last_started

#: A test is first reported after this long or after half of its timeout, and then at this interval.
_LONG_SECONDS = 60.0


def is_due(seconds: float, timeout: float | None, times_named: int) -> bool:
    first = min(_LONG_SECONDS, max((timeout or 2 * _LONG_SECONDS) / 2, 1.0))
    return seconds >= first + _LONG_SECONDS * times_named


def name_and_place(test: str, devices: Sequence[str]) -> str:
    return own_name(test) + (f" on GPU {','.join(devices)}" if devices else "")


def slow_line(test: str, seconds: float, devices: Sequence[str] = ()) -> str:
    return f"{'SLOW':>11} [>{seconds:7.0f} s] {name_and_place(test, devices)}"


@dataclass
class SlowPythonTests:
    """Reports a slow Python test of a serial run. The warden calls it regularly.

    The run cannot do that itself, since the test runs in its thread. Another thread would be
    visible to the test, which may want to fork.
    """

    journal: Path
    timeout: float | None
    _size: int = 0
    _since: float = 0.0
    _times_named: int = 0

    def __call__(self) -> None:
        size, now = self.journal.stat().st_size, time.monotonic()
        if size != self._size:
            self._size, self._since, self._times_named = size, now, 0
        elif is_due(now - self._since, self.timeout, self._times_named):
            self._times_named += 1
            if (test := last_started(self.journal)) and own_name(test) == test:
                print(f"\n{slow_line(test, now - self._since)}", flush=True)
