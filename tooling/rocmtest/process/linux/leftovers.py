"""Ends the processes that a Python test has left behind in its own process."""

import contextlib
import gc
import os
import signal
import sys
import time
from collections.abc import Hashable, Iterator, Mapping

from rocmtest.process.linux.descendants import DYING_SECONDS, living_children, undying
from rocmtest.process.reachable import Left, processes_held_by

#: A library starts these on first use, and needs them for the rest of the process.
_OF_LIBRARIES = (
    *(b"resource_tracker", b"multiprocessing.forkserver", b"torch_shm_manager"),
    b"_inductor/compile_worker",
)


class Leftovers:
    def __init__(self) -> None:
        #: The children that may stay, each with what it belongs to.
        self._spared: dict[int, Hashable] = {}
        self._sessions: dict[int, Hashable] = {}

    def before_test(self) -> None:
        """Spares the existing children, which were started at import or by a test with no GPU."""
        self._spared = {pid: self._spared.get(pid) for pid in living_children()}

    @contextlib.contextmanager
    def started_by(self, owner: Hashable) -> Iterator[None]:
        before = living_children()
        try:
            yield
        finally:
            for pid, session in living_children().items():
                is_its = pid not in before and self._spared.setdefault(pid, owner) is owner
                # A daemon may yet fork, and leave us its child.
                if is_its and session != os.getsid(0):
                    self._sessions[session] = owner

    def release(self, owner: Hashable) -> None:
        self._spared = {pid: whose for pid, whose in self._spared.items() if whose is not owner}
        self._sessions = {
            each: whose for each, whose in self._sessions.items() if whose is not owner
        }

    def end(self, values: Mapping[Hashable, object]) -> Left:
        """Kills the test's leftovers. They are not reaped, since a `Popen` may still wait for one.

        `values` are the values of the wider fixtures. Their processes are spared, since a pool
        starts them only when a test first uses it.
        """
        if not (strays := self._strays()):
            return Left.NOTHING
        for owner, value in values.items():
            self._spared |= dict.fromkeys(processes_held_by(value).intersection(strays), owner)
        if multiprocessing := sys.modules.get("multiprocessing"):
            gc.collect()  # A pool that nothing refers to then ends its processes itself.
            if {each.pid for each in multiprocessing.active_children()}.intersection(
                self._strays()
            ):
                return Left.WATCHED
        left, deadline = Left.NOTHING, time.monotonic() + DYING_SECONDS
        while strays := self._strays():  # We adopt the children of each process that dies.
            left = Left.KILLED
            if time.monotonic() > deadline:
                undying.update(strays)
            for pid in strays:
                with contextlib.suppress(OSError):
                    os.kill(pid, signal.SIGKILL)
            time.sleep(0.002)
        return left

    def _strays(self) -> list[int]:
        return [pid for pid, session in living_children().items() if self._is_stray(pid, session)]

    def _is_stray(self, pid: int, session: int) -> bool:
        if pid in self._spared or pid in undying or session in self._sessions:
            return False
        with contextlib.suppress(OSError), open(f"/proc/{pid}/cmdline", "rb") as file:
            return not any(map(file.read().__contains__, _OF_LIBRARIES))
        return False
