"""Turns the flags that select tests, and the files that they name, into a request to the kind."""

import os
import re
from pathlib import Path

from rocmtest.cli._ctest.flags import Flags, as_words
from rocmtest.config.limits import read_at_most
from rocmtest.errors import SettingError
from rocmtest.files import typed_path
from rocmtest.kinds.ctest.request import Request

FILTERS = ("-R", "-E", "-L", "-LE", "-I", "-U")
LISTS = ("--tests-from-file", "--exclude-from-file")
FIXTURE_FILTERS = ("-FA", "-FS", "-FC")
#: ctest writes this file in Testing/Temporary, and with a dashboard's tag in its name under -T.
LAST_FAILED = "LastTestsFailed"
_LARGEST_MIB = 256
_NUMBERS = re.compile(r"(?:\s*(?:-?\d{1,7}(?:\.\d+)?\s*)?(?:,|$))*")


def request_of(flags: Flags, tree: Path, logs: Path) -> Request:
    """Builds the request. As in ctest, paths start from the tree. `logs` is Testing/Temporary."""
    request = Request(fixture_filters=as_words(flags.only(*FIXTURE_FILTERS)))
    request.arguments = flags.for_tests
    if flags.last("-E") and not flags.last("-R"):
        request.removing = ["-E", flags.last("-E")]
    if "--rerun-failed" in flags:
        request.filters, request.failed = request.removing, _last_failed(logs)
        others = [
            flag for flag in dict(flags.only(*FILTERS, *LISTS)) if flag not in request.removing
        ]
        if others:
            request.warnings.append(f"As in CTest, --rerun-failed overrides {', '.join(others)}")
        if not request.failed:
            request.warnings.append(f"--rerun-failed: {logs} has no failures, so all tests run")
        return request
    request.filters = as_words(
        (flag, _numbers(value, tree) if flag == "-I" else value)
        for flag, value in flags.only(*FILTERS)
    )
    if name := flags.last("--tests-from-file"):
        request.wanted = _lines(typed_path(tree, name))
    if name := flags.last("--exclude-from-file"):
        request.unwanted = _lines(typed_path(tree, name))
    return request


def _lines(path: Path) -> list[str]:
    data = read_at_most(path, _LARGEST_MIB)
    if b"\0" in data:
        raise SettingError(f"cannot read {path}; save it as UTF-8 text")
    return list(map(os.fsdecode, data.removeprefix(b"\xef\xbb\xbf").splitlines()))


def _numbers(value: str, tree: Path) -> str:
    """Reads and checks the value of -I.

    ctest itself would take invalid text for 0, and would lose the last digit of some files.
    """
    if os.path.isfile(path := typed_path(tree, value)):
        value = next(filter(str.strip, _lines(path)), "")
    if not _NUMBERS.fullmatch(value):
        raise SettingError(
            f"-I takes START,END,STRIDE,NUMBER,... or a file that has those, not {value[:80]!r}"
        )
    return re.sub(r"\s", "", value)


def _last_failed(logs: Path) -> list[tuple[int, str]]:
    newest = max(logs.glob(f"{LAST_FAILED}*.log"), key=os.path.getmtime, default=None)
    found = (re.fullmatch(r"(\d{1,9}):(.*)", line) for line in (_lines(newest) if newest else ()))
    return [(int(each[1]), each[2]) for each in found if each]
