"""Finds and kills what a program left behind.

Killing a process group misses a descendant that started a group or session of its own. As a
"child subreaper" we become the parent of each such orphan, so none can get out of sight. Several
programs run at once, so each carries a mark in its environment that says whose an orphan is.
"""

import _thread
import contextlib
import ctypes
import functools
import itertools
import os
import signal
import time
from collections.abc import Callable, Iterable, Iterator

#: A process stuck inside a GPU driver outlasts even SIGKILL, so we wait no longer than this.
DYING_SECONDS = 20.0
MARK = "ROCMTEST_PROGRAM"
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36
_prctl = ctypes.CDLL(None).prctl
_serial_numbers = itertools.count()
#: The processes that we have waited for in vain, and will not wait for again.
undying: set[int] = set()


@functools.cache
def _adopt_orphans_of(pid: int) -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    # If our parent left this ignored, the kernel would throw our children's exit codes away.
    if signal.getsignal(signal.SIGCHLD) is signal.SIG_IGN:
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)


def adopt_orphans() -> None:
    _adopt_orphans_of(os.getpid())  # A fork does not inherit the setting.


def signal_at_parents_death(number: int, parent: int) -> None:
    _prctl(_PR_SET_PDEATHSIG, int(number), 0, 0, 0)
    if os.getppid() != parent:
        os.kill(os.getpid(), number)


def _all_ids() -> Iterable[str]:
    return filter(str.isdigit, os.listdir("/proc"))


def _ids_of_children() -> Iterable[str]:
    """Lists our children. If the kernel keeps no such list, it lists all processes."""
    ids: list[str] = []
    try:
        for thread in os.listdir("/proc/self/task"):
            with open(f"/proc/self/task/{thread}/children", "rb", buffering=0) as file:
                ids += file.read().decode().split()
    except OSError:  # This also happens if a thread has just ended.
        return _all_ids()
    return ids


def _processes(
    ids: Callable[[], Iterable[str]] = _all_ids,
) -> Iterator[tuple[int, int, int, bool]]:
    """Yields each process's id, parent and session, and whether it is dead."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return  # We have no child, so there is no need to read /proc.
    for entry in ids():
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{entry}/stat", "rb") as file:
            # The name comes first, in brackets, and may itself hold spaces and brackets.
            state, parent, _group, session = file.read().rpartition(b")")[2].split()[:4]
            yield int(entry), int(parent), int(session), state == b"Z"


def _detached_children() -> dict[int, tuple[int, bool]]:
    """Maps each child outside our own session to its session, and whether it is dead."""
    me, mine = os.getpid(), os.getsid(0)
    return {
        pid: (session, dead)
        for pid, parent, session, dead in _processes(_ids_of_children)
        if parent == me and session != mine
    }


def living_children() -> dict[int, int]:
    """Maps the id of each living child to its session."""
    me = os.getpid()
    found = _processes(_ids_of_children)
    return {pid: session for pid, parent, session, dead in found if parent == me and not dead}


def kill_descendants(seconds: float) -> list[int]:
    """Kills all descendants, including adopted orphans. Returns those that outlast `seconds`."""
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
        children: dict[int, list[int]] = {}
        for pid, parent, _, _ in _processes():
            children.setdefault(parent, []).append(pid)
        family = children.pop(os.getpid(), [])
        for pid in family:  # The list grows during the loop.
            family += children.pop(pid, [])
            with contextlib.suppress(OSError):
                os.kill(pid, signal.SIGKILL)
        if not family or time.monotonic() > deadline:
            return family
        time.sleep(0.002)


def family_of(leader: int) -> list[int]:
    """Returns the living processes of a session and their descendants, parents first."""
    living = [(pid, parent, session) for pid, parent, session, dead in _processes() if not dead]
    members = {pid for pid, _, session in living if session == leader}
    family = [pid for pid, parent, _ in living if pid in members and parent not in members]
    for each in family:  # The list grows during the loop.
        family += [pid for pid, parent, _ in living if parent == each]
    return list(dict.fromkeys(family))


def _mark_of(pid: int) -> str | None:
    prefix = f"{MARK}=".encode()
    with contextlib.suppress(OSError), open(f"/proc/{pid}/environ", "rb") as file:
        for entry in file.read().split(b"\0"):
            if entry.startswith(prefix):
                return os.fsdecode(entry[len(prefix) :])
    return None


def _kill(chosen: Callable[[int, int, bool], bool]) -> None:
    """Kills the chosen orphans until none is left, since we adopt the children of each."""
    untouchable = set(undying)
    deadline = time.monotonic() + DYING_SECONDS
    while True:
        children = _detached_children().items()
        orphans = [pid for pid, facts in children if pid not in untouchable and chosen(pid, *facts)]
        if not orphans or time.monotonic() > deadline:
            undying.update(orphans)
            return
        for pid in orphans:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
            except OSError:  # It runs as another user, or someone else has reaped it.
                untouchable.add(pid)
        time.sleep(0.001)


def kill_orphans() -> None:
    """Kills every detached child, whoever started it."""
    _kill(lambda *_: True)


class Programs:
    """The programs that this process has started, each the leader of a session."""

    def __init__(self) -> None:
        self._lock = _thread.RLock()
        #: The process id of each program, by its mark. It is None until the fork has returned.
        self._running: dict[str, int | None] = {}
        #: The programs that have ended, but whose descendants may stay.
        self._lingering: dict[str, int | None] = {}
        #: Detached children that someone else in this process started.
        self._bystanders: set[int] = set()

    def expect_one(self) -> str:
        """Announces a program that is about to start, and returns the mark for its environment."""
        adopt_orphans()
        mark = f"{os.getpid()}.{next(_serial_numbers)}"
        with self._lock:
            if not (self._running or self._lingering):
                self._bystanders = set(_detached_children())
            self._running[mark] = None
        return mark

    def started(self, mark: str, pid: int) -> None:
        with self._lock:
            self._running[mark] = pid

    def ended(self, mark: str, *, linger: bool = False, sweep: bool = True) -> None:
        """Notes that a program has ended. Orphans are always killed when the last one ends."""
        with self._lock:
            pid = self._running.pop(mark)
            if linger:
                self._lingering[mark] = pid
            elif sweep or not self._running:
                self.sweep(ended=pid)

    def end_lingering(self) -> None:
        with self._lock:
            if self._lingering:
                self._lingering.clear()
                self.sweep()

    def reap_dead_orphans(self) -> None:
        """Reaps orphans as init would, since a test may wait for a killed server to vanish."""
        with self._lock, contextlib.suppress(ChildProcessError):
            dead = os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
            if dead and self._running and {dead.si_pid, None}.isdisjoint(self._running.values()):
                self.sweep()

    def sweep(self, ended: int | None = None) -> None:
        """Kills the orphans that belong to no running or lingering program."""

        def is_stray(pid: int, session: int, dead: bool) -> bool:
            if pid in self._running.values():
                return False
            if dead:  # A program may have ended before its id was recorded.
                is_program = pid == session and None in self._running.values()
                return not (is_program or pid in self._bystanders)
            if session == ended or session in owners.values():
                return session == ended
            if (mark := _mark_of(pid)) not in (None, os.environ.get(MARK)):
                return mark not in owners
            return not owners and pid not in self._bystanders

        with self._lock:
            owners = self._running | self._lingering
            _kill(is_stray)


PROGRAMS = Programs()
