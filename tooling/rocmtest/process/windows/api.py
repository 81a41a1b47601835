"""The calls into Windows that Python lacks. pywin32 has them, but cannot go into the .pyz."""

import ctypes
import sys
from collections.abc import Callable
from ctypes.wintypes import BOOL, DWORD, HANDLE, LPCWSTR, LPVOID, LPWSTR, UINT
from typing import Any

assert sys.platform == "win32"

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)


def _declare(name: str, result: Any, *arguments: Any) -> Callable[..., int]:
    """Declares a function that returns zero when it fails, and makes it raise OSError."""
    function = ctypes.WINFUNCTYPE(result, *arguments, use_last_error=True)((name, _kernel32))

    def call(*values: object) -> int:
        if not (returned := function(*values)):
            raise ctypes.WinError(ctypes.get_last_error())
        return int(returned)

    return call


CloseHandle = _declare("CloseHandle", BOOL, HANDLE)
OpenProcess = _declare("OpenProcess", HANDLE, DWORD, BOOL, DWORD)
CreateJobObject = _declare("CreateJobObjectW", HANDLE, LPVOID, LPCWSTR)
SetInformationJobObject = _declare("SetInformationJobObject", BOOL, HANDLE, UINT, LPVOID, DWORD)
QueryInformationJobObject = _declare(
    "QueryInformationJobObject", BOOL, HANDLE, UINT, LPVOID, DWORD, LPVOID
)
AssignProcessToJobObject = _declare("AssignProcessToJobObject", BOOL, HANDLE, HANDLE)
TerminateJobObject = _declare("TerminateJobObject", BOOL, HANDLE, UINT)
LockFileEx = _declare("LockFileEx", BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD, LPVOID)
UnlockFile = _declare("UnlockFile", BOOL, HANDLE, DWORD, DWORD, DWORD, DWORD)
GetShortPathName = _declare("GetShortPathNameW", DWORD, LPCWSTR, LPWSTR, DWORD)
SetDllDirectory = _declare("SetDllDirectoryW", BOOL, LPCWSTR)
GlobalMemoryStatusEx = _declare("GlobalMemoryStatusEx", BOOL, LPVOID)
GetLogicalProcessorInformationEx = _declare(
    "GetLogicalProcessorInformationEx", BOOL, UINT, LPVOID, LPVOID
)
GetOEMCP = _declare("GetOEMCP", UINT)
GetErrorMode, SetErrorMode = _kernel32.GetErrorMode, _kernel32.SetErrorMode


def resume(process: int) -> None:
    """Resumes a whole process. ResumeThread would need a handle that subprocess closes."""
    if status := ctypes.windll.ntdll.NtResumeProcess(HANDLE(process)):
        raise ctypes.WinError(ctypes.windll.ntdll.RtlNtStatusToDosError(status))
