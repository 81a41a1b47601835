"""Turns every request to stop into a KeyboardInterrupt, and protects the clean-up from more."""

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
    """Treats SIGTERM (a cancelled job), SIGHUP, SIGQUIT and Ctrl-Break like Ctrl-C."""
    with contextlib.suppress(ValueError):  # Only the main thread may set handlers.
        for number in TERMINATING:
            if signal.getsignal(number) is signal.SIG_DFL:
                signal.signal(number, _interrupt)


def ignore_interrupts() -> Callable[[], None]:
    """Ignores interrupts until the returned function is called. New programs still get them."""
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
    """Interrupts one of our processes. On Windows the console has already told them all."""
    if sys.platform != "win32":
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGTERM)


def _interrupt(*_: object) -> None:
    __tracebackhide__ = True  # pytest then shows where the test was.
    # A signal to the run's group comes twice: directly, and relayed by the warden.
    if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
        raise KeyboardInterrupt
