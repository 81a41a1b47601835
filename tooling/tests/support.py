"""What many selftests need: running our commands as a user would, and watching processes."""

import os
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
WINDOWS = sys.platform == "win32"
#: How abort() ends a program. MinGW's C library just exits.
ABORTED = "exited with 3" if WINDOWS else "was killed by SIGABRT"
#: The variable that has a lease.
LEASE = "HIP_VISIBLE_DEVICES" if WINDOWS else "ROCR_VISIBLE_DEVICES"


def run(*command, env=None, cwd=None, expect=0, shell=False):
    """Both streams end up in `.stdout`. `expect=None` accepts any exit status."""
    finished = subprocess.run(
        command[0] if shell else [str(word) for word in command],
        shell=shell,
        env={k: str(v) for k, v in {**os.environ, **(env or {})}.items() if v is not None},
        cwd=cwd,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
    )
    assert expect in (None, finished.returncode), f"exit {finished.returncode}\n{finished.stdout}"
    return finished


def rocmtest(*arguments, **options):
    return run(sys.executable, "-m", "rocmtest", *arguments, **options)


def write_files(folder, files):
    """Scripts, which start with #!, are made executable."""
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else textwrap.dedent(text).lstrip("\n").encode()
        path.write_bytes(data)
        if data.startswith(b"#!"):
            path.chmod(0o755)
    return folder


def windows_program(name):
    """One that ci/windows-programs has compiled."""
    if not (folder := os.environ.get("ROCMTEST_WINDOWS_PROGRAMS")):
        pytest.fail("set ROCMTEST_WINDOWS_PROGRAMS to the folder that ci/windows-programs made")
    return Path(folder, name).resolve()


def is_running(pid):
    if WINDOWS:
        return _is_running_on_windows(pid)
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def _is_running_on_windows(pid):
    import _winapi

    try:
        handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, pid)
    except OSError:
        return False
    state = _winapi.WaitForSingleObject(handle, 0)
    _winapi.CloseHandle(handle)
    return state == _winapi.WAIT_TIMEOUT


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
