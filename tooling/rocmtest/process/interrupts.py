"""Makes every request to stop a KeyboardInterrupt, and keeps further ones from spoiling that."""

import contextlib
import os
import signal
import sys
from collections.abc import Callable

if sys.platform == "win32":
    TERMINATING = (signal.SIGBREAK,)
else:
    TERMINATING = (signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)


def interrupt_on_termination() -> None:
    """Clean up after SIGTERM (a cancelled job), SIGHUP, SIGQUIT and Ctrl-Break as after Ctrl-C."""
    with contextlib.suppress(ValueError):  # only the main thread may
        for number in TERMINATING:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _interrupt)


def ignore_interrupts() -> Callable[[], None]:
    """Until what it returns is called. Programs that start meanwhile are not affected."""
    before = {}
    with contextlib.suppress(ValueError):
        for number in (signal.SIGINT, *TERMINATING):
            if callable(signal.getsignal(number)):
                before[number] = signal.signal(number, lambda *_: None)

    def heed() -> None:
        for number, handler in before.items():
            signal.signal(number, handler)

    return heed


def interrupt(pid: int) -> None:
    """Another process of ours. On Windows only the console can, and it tells all at once."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


def _interrupt(*_: object) -> None:
    __tracebackhide__ = True  # pytest then shows where the test was
    # A signal to the run's group comes twice: directly, and relayed by the warden.
    if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
        raise KeyboardInterrupt
