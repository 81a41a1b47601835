"""Works out from a Python test's exception how its programs ended."""

import subprocess
import traceback
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.model import CRASH, TIMEOUT
from rocmtest.process import CannotStart
from rocmtest.process.finished import NOT_STARTED_CODES
from rocmtest.profilers.errors import ProfilerError


def is_before_any_program(error: BaseException, sandbox: Sandbox) -> bool:
    """Says whether the test failed because its first program could not start."""
    if sandbox.was_used:  # pytest-timeout may have cut its first program short.
        return sandbox.started_nothing and ending_of(error) != TIMEOUT
    if isinstance(error, subprocess.CalledProcessError):
        return error.returncode in NOT_STARTED_CODES
    in_popen = isinstance(error, OSError) and _raised_in(error) == Path(subprocess.__file__)
    return in_popen or isinstance(error, CannotStart | ProfilerError)


def ending_of(error: BaseException) -> str:
    """Returns TIMEOUT or CRASH, or an empty string for an ordinary failure."""
    if isinstance(error, subprocess.TimeoutExpired) or _raised_in(error).stem == "pytest_timeout":
        return TIMEOUT
    is_crash = isinstance(error, subprocess.CalledProcessError) and error.returncode < 0
    return CRASH if is_crash else ""


def _raised_in(error: BaseException) -> Path:
    files = [frame.f_code.co_filename for frame, _ in traceback.walk_tb(error.__traceback__)]
    return Path(files[-1] if files else "")
