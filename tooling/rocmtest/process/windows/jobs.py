"""Job objects. No process can leave one, and all in it die when its holder does."""

import ctypes
import struct
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

from rocmtest.process.windows import api

assert sys.platform == "win32"

_CREATE_SUSPENDED = 0x4
_TO_ASSIGN_AND_RESUME = 0x0001 | 0x0100 | 0x0800  # PROCESS_TERMINATE, SET_QUOTA, SUSPEND_RESUME
_DIE_ON_UNHANDLED_EXCEPTION, _KILL_ON_JOB_CLOSE = 0x400, 0x2000
_ACCOUNTS_CLASS, _LIMITS_CLASS = 1, 9
#: In JOBOBJECT_BASIC_ACCOUNTING_INFORMATION.
_ACTIVE_PROCESSES = struct.Struct("40xI4x")
#: In a 64-bit JOBOBJECT_EXTENDED_LIMIT_INFORMATION. ROCm has no 32-bit form.
_LIMIT_FLAGS = struct.Struct("16xI124x")


class Job:
    def __init__(self) -> None:
        self._handle = api.CreateJobObject(None, None)
        limits = _LIMIT_FLAGS.pack(_DIE_ON_UNHANDLED_EXCEPTION | _KILL_ON_JOB_CLOSE)
        api.SetInformationJobObject(self._handle, _LIMITS_CLASS, limits, len(limits))

    def start(
        self, command: str | Sequence[str], flags: int = 0, **options: Any
    ) -> "subprocess.Popen[bytes]":
        """Starts a program suspended until it is in the job, so that no early child can escape."""
        process = subprocess.Popen(command, creationflags=flags | _CREATE_SUSPENDED, **options)
        try:
            handle = api.OpenProcess(_TO_ASSIGN_AND_RESUME, False, process.pid)
            try:
                api.AssignProcessToJobObject(self._handle, handle)
                api.resume(handle)
            finally:
                api.CloseHandle(handle)
        except BaseException:
            process.kill()
            raise
        return process

    def end(self, seconds: float) -> None:
        """Kills all its processes, and waits this long for them to release files and devices."""
        try:
            api.TerminateJobObject(self._handle, 1)
            self.wait(seconds)
        finally:
            api.CloseHandle(self._handle)

    def wait(self, seconds: float) -> None:
        """Waits at most this long for the job to be empty."""
        deadline = time.monotonic() + seconds
        while self._active_processes() and time.monotonic() < deadline:
            time.sleep(0.002)

    def _active_processes(self) -> int:
        accounts = ctypes.create_string_buffer(_ACTIVE_PROCESSES.size)
        api.QueryInformationJobObject(self._handle, _ACCOUNTS_CLASS, accounts, len(accounts), None)
        return int(_ACTIVE_PROCESSES.unpack(accounts.raw)[0])
