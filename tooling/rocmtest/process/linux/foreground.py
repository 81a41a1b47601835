"""Runs a program that a person talks to, such as a debugger."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence


def run_in_foreground(command: Sequence[str], cwd: str, env: Mapping[str, str]) -> int:
    """Gives the program the terminal, so that Ctrl-C goes to it and does not end the run."""
    has_terminal = os.isatty(0)

    def take_terminal() -> None:
        os.setpgid(0, 0)
        _give_terminal_to(os.getpid())

    first = take_terminal if has_terminal else None
    try:
        return subprocess.call(command, cwd=cwd, env=env, preexec_fn=first)
    finally:
        if has_terminal:
            _give_terminal_to(os.getpgrp())


def _give_terminal_to(group: int) -> None:
    with _blocked(signal.SIGTTOU), contextlib.suppress(OSError):  # The terminal may not be ours.
        os.tcsetpgrp(0, group)


@contextlib.contextmanager
def _blocked(number: int) -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [number])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
