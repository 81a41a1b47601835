"""Finds and kills what a program left behind.

Killing a process group misses a descendant that started a group or session of its own. As a
"child subreaper" we become the parent of each such orphan, so none can get out of sight.
"""

import contextlib
import ctypes
import os
import signal
import time
from collections.abc import Container

#: A process stuck inside a GPU driver outlasts even SIGKILL, so we wait no longer than this.
DYING_SECONDS = 20.0
_PR_SET_CHILD_SUBREAPER = 36
_prctl = ctypes.CDLL(None).prctl


def adopt_orphans() -> None:
    _prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def detached_children() -> dict[int, int]:
    """The session of each child that is outside our own session, by process id."""
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:
        return {}  # the usual case, which spares reading all of /proc
    me, my_session = os.getpid(), os.getsid(0)
    children = {}
    for entry in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError, ValueError), open(f"/proc/{entry}/stat", "rb") as file:
            # The name comes first, in brackets, and may itself hold spaces and brackets.
            _state, parent, _group, session = file.read().rpartition(b")")[2].split()[:4]
            if int(parent) == me and int(session) != my_session:
                children[int(entry)] = int(session)
    return children


def kill_orphans(*, spare: Container[int] = (), session: int | None = None) -> None:
    """Kill detached children (of one session, if given). Each death hands us its own."""
    untouchable: set[int] = set()
    deadline = time.monotonic() + DYING_SECONDS
    while time.monotonic() < deadline:
        orphans = [
            pid
            for pid, its_session in detached_children().items()
            if pid not in spare and pid not in untouchable and session in (None, its_session)
        ]
        if not orphans:
            return
        for pid in orphans:
            try:
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, os.WNOHANG)
            except OSError:  # it runs as another user, or someone else has reaped it
                untouchable.add(pid)
        time.sleep(0.001)
