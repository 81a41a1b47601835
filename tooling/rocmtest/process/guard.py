"""Puts a run in the care of a warden, and tells that what it needs to know.

`start` makes three processes of one. The front keeps the id that the user knows, relays signals
and waits. Its child is the warden, whose child carries on as the run. Whichever of the front and
the run dies, or their whole group, the warden is left to clear up. Without `start`, the other
functions here do nothing.
"""

import contextlib
import os
import pickle
import signal
import socket
import sys
import traceback
import warnings
from collections.abc import Callable, Sequence
from typing import NoReturn

from rocmtest.process.descendants import adopt_orphans, signal_at_parents_death
from rocmtest.process.interrupts import TERMINATING, interrupt_on_termination
from rocmtest.process.warden import (
    AT_THE_TERMINAL,
    FRONT_DIED,
    HEEDED,
    LONGEST_MESSAGE,
    Warden,
    Will,
    status_of,
)

#: In `si_code`. Such a signal has gone to the terminal's whole group, and so to the run too.
_SENT_BY_KERNEL = 0x80
#: By the id of the run's process, so that a fork of it has none.
_channels: dict[int, socket.socket] = {}


def start() -> bool:
    """Returns only in the run. A fork would lose threads, so a process with any goes without."""
    if _channels or _has_threads():
        return bool(_channels)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    relayed = {n for n in (signal.SIGINT, *TERMINATING) if signal.getsignal(n) != signal.SIG_IGN}
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask, front = signal.pthread_sigmask(signal.SIG_BLOCK, relayed | HEEDED), os.getpid()
    if warden := os.fork():
        _wait_in_front(warden, relayed)
    signal_at_parents_death(FRONT_DIED, front)
    adopt_orphans()
    listening, telling = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    warden = os.getpid()
    if run := os.fork():
        telling.close()
        _serve_as_warden(run, listening)
    listening.close()
    _channels[os.getpid()] = telling
    interrupt_on_termination()
    signal_at_parents_death(signal.SIGTERM, warden)
    signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    return True


def keep_lock(descriptor: int) -> None:
    """Unless the run frees it, this lock then lasts until all of the run's programs are gone."""
    _tell("lock", None, [descriptor])


def keep_synced(descriptor: int) -> None:
    """What is written to this file then reaches the disk within a second."""
    _tell("journal", None, [descriptor])


def leave_will(will: Will) -> None:
    """It is pickled, and the warden calls it if the run dies, or is too slow to stop."""
    _tell("will", pickle.dumps(will))


def leave_chore(chore: Callable[[], None] | None) -> None:
    """Likewise, for a run that dies before it has anything to report. None takes it back."""
    _tell("chore", pickle.dumps(chore))


def ask_for_patience() -> None:
    """The run is writing its reports, or is in a debugger, and must not be killed as slow."""
    _tell("patience", None)


def end_with(status: int) -> None:
    """A run that ends without this has died, whatever its exit status."""
    _tell("status", int(status))


def _tell(subject: str, value: object, descriptors: Sequence[int] = ()) -> None:
    message = pickle.dumps((subject, value))
    if (channel := _channels.get(os.getpid())) and len(message) <= LONGEST_MESSAGE:
        with contextlib.suppress(OSError):  # the warden was killed, which ends the run anyway
            socket.send_fds(channel, [message], descriptors)


def _has_threads() -> bool:
    """NumPy's do not count: it stops them at a fork, and starts them again when it needs them."""
    if len(os.listdir("/proc/self/task")) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of forking with threads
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
            os.kill(warden, AT_THE_TERMINAL if typed else signal.SIGINT)
    os._exit(status_of(os.waitstatus_to_exitcode(ended[1])))


def _serve_as_warden(run: int, channel: socket.socket) -> NoReturn:
    status = 3  # pytest's for an internal error
    try:
        os.setsid()  # out of reach of a signal to the run's group
        status = Warden(run, channel).serve()
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)
