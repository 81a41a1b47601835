"""Splits the command into three processes: the front, the warden and the run.

The front keeps the process id that the user knows, relays signals and waits. Its child is the
warden, whose child carries on as the run. If the front, the run or their whole group is killed, the
warden is left to clean up.
"""

import atexit
import contextlib
import os
import pickle
import signal
import socket
import sys
import time
import traceback
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import NoReturn

from rocmtest.process.interrupts import TERMINATING, interrupt_on_termination
from rocmtest.process.linux.descendants import (
    adopt_orphans,
    kill_descendants,
    signal_at_parents_death,
)
from rocmtest.process.warden import (
    BRIEF_SECONDS,
    LONGEST_MESSAGE,
    TICK_SECONDS,
    Message,
    Tell,
    Warden,
    status_of,
)

_FRONT_DIED, _AT_THE_TERMINAL = signal.SIGUSR2, signal.SIGUSR1
_HEEDED = {signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, _FRONT_DIED, _AT_THE_TERMINAL}
#: This `si_code` means that the signal went to the terminal's whole group, including the run.
_SENT_BY_KERNEL = 0x80


def start(is_first: bool) -> Tell | None:
    """Starts no warden if this process has threads, because a fork would lose them."""
    if _has_threads():
        return None
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    relayed = {n for n in (signal.SIGINT, *TERMINATING) if signal.getsignal(n) != signal.SIG_IGN}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask, front = signal.pthread_sigmask(signal.SIG_BLOCK, relayed | _HEEDED), os.getpid()
    if warden := os.fork():
        _wait_in_front(warden, relayed)
    signal_at_parents_death(_FRONT_DIED, front)
    adopt_orphans()
    listening, telling = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    warden = os.getpid()
    if run := os.fork():
        telling.close()
        _serve_as_warden(run, listening)
    listening.close()
    # The socket stays open to the end, and Python must not warn about that.
    atexit.register(telling.detach)
    interrupt_on_termination()
    signal_at_parents_death(signal.SIGTERM, warden)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def tell(message: bytes, descriptors: Sequence[int]) -> None:
        socket.send_fds(telling, [message], descriptors)

    return tell


def start_again(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    kill_descendants(BRIEF_SECONDS)  # The command will start them anew.
    os.execve(command[0], list(command), dict(environ))


def _has_threads() -> bool:
    """Says whether other threads survive a fork. NumPy stops its own, and restarts them later."""
    if len(os.listdir("/proc/self/task")) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # Python warns about forking with threads.
            if not (trial := os.fork()):
                os._exit(0)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(trial, 0)
    return len(os.listdir("/proc/self/task")) > 1


def _wait_in_front(warden: int, relayed: set[signal.Signals]) -> NoReturn:
    while not (ended := os.waitpid(warden, os.WNOHANG))[0]:
        received = signal.sigwaitinfo({*relayed, signal.SIGCHLD})
        if received.si_signo in TERMINATING:
            os.kill(warden, signal.SIGTERM)
        elif received.si_signo == signal.SIGINT:
            typed = received.si_code == _SENT_BY_KERNEL
            os.kill(warden, _AT_THE_TERMINAL if typed else signal.SIGINT)
    os._exit(status_of(os.waitstatus_to_exitcode(ended[1])))


def _serve_as_warden(run: int, channel: socket.socket) -> NoReturn:
    status = 3  # This is pytest's status for an internal error.
    try:
        os.setsid()  # A signal to the run's group must not reach the warden.
        status = _Warden(run, channel).serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


class _Warden(Warden):
    def __init__(self, run: int, channel: socket.socket) -> None:
        super().__init__()
        self._run, self._channel = run, channel
        channel.setblocking(False)

    def serve(self) -> int:
        try:
            returncode = self._wait()
        finally:
            stuck = kill_descendants(BRIEF_SECONDS)
        try:
            return self._after_the_run(returncode)
        finally:
            if stuck := stuck and kill_descendants(10 * BRIEF_SECONDS):
                _keep_locks_for(stuck)

    def _wait(self) -> int | None:
        while True:
            left = self._deadline - time.monotonic()
            received = signal.sigtimedwait(
                _HEEDED, left if 0 < left < TICK_SECONDS else TICK_SECONDS
            )
            number = received and received.si_signo
            if number == _FRONT_DIED:
                self._is_abandoned = True
                return None
            if number and number != signal.SIGCHLD:
                if number != _AT_THE_TERMINAL:
                    os.kill(self._run, signal.SIGTERM)
                self._note_stop(is_urgent=number == signal.SIGTERM)
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._run:
                    return os.waitstatus_to_exitcode(ended[1])
            self._listen()
            if self._is_overdue():
                return None
            if not number:
                self._tick()

    def _messages(self) -> Iterator[Message]:
        with contextlib.suppress(BlockingIOError):
            # To keep a lock, it is enough that its descriptor stays open here.
            while (message := socket.recv_fds(self._channel, LONGEST_MESSAGE, 1))[0]:
                subject, value = pickle.loads(message[0])
                yield subject, message[1][0] if subject == "journal" else value

    def _sync_if_grown(self, journal: int | str, size: int) -> int:
        if (now := os.stat(journal).st_size) != size:
            os.fdatasync(int(journal))
        return now


def _keep_locks_for(stuck: list[int]) -> None:
    """Keeps the locks in the background while a process in a GPU driver outlasts SIGKILL."""
    if os.fork():
        return
    os.closerange(0, 3)
    while any(os.path.exists(f"/proc/{pid}") for pid in stuck):
        time.sleep(TICK_SECONDS)
    os._exit(0)
