"""A resident program in a session of its own, and the code that gives its Python stacks."""

import contextlib
import ctypes
import faulthandler
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from typing import IO

from rocmtest.process.linux.descendants import DYING_SECONDS, MARK, PROGRAMS, family_of, undying
from rocmtest.process.linux.waiting import wait

#: Tests use SIGUSR1 and the first real-time signals themselves.
_GIVE_STACKS = signal.SIGRTMAX - 3
_FAULTS = (signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT)
_PR_SET_PTRACER = 0x59616D61
_libc = ctypes.CDLL(None)


class Resident:
    def __init__(
        self, words: Sequence[str], env: Mapping[str, str], *, shares_output: bool
    ) -> None:
        #: This is the descriptor under which the program has our standard output, if it shares
        #: that.
        self.our_output = os.dup(1) if shares_output else None
        shared, self._mark = list(filter(None, [self.our_output])), PROGRAMS.expect_one()
        try:
            self._process = subprocess.Popen(
                words,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                env={**env, MARK: self._mark},
                start_new_session=True,
                pass_fds=shared,
            )
        except BaseException:
            PROGRAMS.ended(self._mark)
            raise
        finally:
            for descriptor in shared:
                os.close(descriptor)
        self.pid, self.stdin, self.stdout = (
            self._process.pid,
            self._process.stdin,
            self._process.stdout,
        )
        PROGRAMS.started(self._mark, self.pid)

    def ends_within(self, seconds: float) -> bool:
        return wait(self.pid, seconds, None, None)

    def members(self) -> list[int]:
        return family_of(self.pid)

    def interrupt(self) -> None:
        os.kill(self.pid, signal.SIGTERM)

    def ask_for_stacks(self) -> None:
        os.kill(self.pid, _GIVE_STACKS)
        os.kill(self.pid, signal.SIGCONT)  # It may have been frozen for the debugger.

    def open_its_file(self, descriptor: int) -> IO[bytes] | None:
        """Opens one of the program's files, so that it can be read after the program has died."""
        try:
            return open(f"/proc/{self.pid}/fd/{descriptor}", "rb")
        except OSError:
            return None

    def clear_away(self) -> int:
        """Kills it and all that it has started. Returns its return code."""
        try:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.killpg(self.pid, signal.SIGKILL)
            if self.ends_within(DYING_SECONDS):
                return self._process.wait()
            undying.add(self.pid)
            return -signal.SIGKILL
        finally:
            PROGRAMS.ended(self._mark)


class OwnStacks:
    """Makes a resident Python write its stacks when it crashes, or when it is asked to."""

    def __init__(self, path: str, *, waits_for_debugger: bool) -> None:
        self._file, self._held = os.open(path, os.O_WRONLY | os.O_APPEND), list[int]()
        faulthandler.disable()
        if waits_for_debugger:
            # Under Yama, only a process's ancestors could attach otherwise.
            _libc.prctl(_PR_SET_PTRACER, ctypes.c_ulong(os.getppid()), 0, 0, 0)
            # A sanitizer's own handler says more than a debugger would.
            self._held = [] if hasattr(_libc, "__sanitizer_print_stack_trace") else list(_FAULTS)
        # faulthandler passes a fault on to the previous handler, which we set to `sleep`. That
        # takes the signal's number as seconds, during which the run freezes this process. The
        # handler is reset after one call, so the fault is still fatal.
        for number in self._held:
            _libc.sysv_signal(number, _libc.sleep)
        os.register_at_fork(after_in_child=self.close)
        faulthandler.register(_GIVE_STACKS, self._file)
        self.expect(None)

    def expect(self, limit: float | None) -> None:
        """Enables faulthandler again before each test, since an earlier one may have changed it."""
        faulthandler.enable(self._file)

    def close(self) -> None:
        faulthandler.disable()
        while self._held:
            _libc.signal(self._held.pop(), None)
