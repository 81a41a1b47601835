"""Copies each test's output to the console, to LastTest.log and into the XML files."""

import contextlib
import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from rocmtest.cli._ctest.flags import whole_number
from rocmtest.cli._ctest.job import Job
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import SettingError
from rocmtest.kinds.ctest.request import Place, Request
from rocmtest.process import Finished, Log
from rocmtest.process.log import decoded
from rocmtest.process.secrets import secrets_in, shell_words

_BLOCK = 1 << 20
#: If an output is longer than this, only its start and its end are read for the XML files.
_LARGEST_FOR_XML = 64 << 20
RULE = "-" * 58


class Printed(NamedTuple):
    command: str = ""
    #: The log of a test that passed may be gone by now.
    log: Log | None = None
    #: Its output, if an XML file will need it.
    text: str = ""


@dataclass
class _Followed:
    number: int
    file: BinaryIO
    #: The start of a line that has not ended yet.
    rest: bytes = b""


class Outputs:
    """Follows the tests' output. Only `watching` is called from the tests' own threads."""

    def __init__(self, job: Job, write: Callable[[str], None], last_test: Callable[[str], None]):
        self._job, self._write, self._last_test = job, write, last_test
        self._secrets = secrets_in(job.flags.environ)
        self._followed: dict[int, _Followed] = {}
        self._ended: dict[int, Printed] = {}
        self._lock = threading.Lock()

    @contextlib.contextmanager
    def watching(self, place: Place, command: Sequence[str], sandbox: Sandbox) -> Iterator[None]:
        line, began = shell_words(command, self._secrets), clock_time()
        with self._following(place, line, sandbox):
            yield
        finished = sandbox.finished[-1]
        is_wanted = self._job.tag or self._job.junit
        text = finished.log.excerpt(_LARGEST_FOR_XML) if is_wanted else ""
        with self._lock:
            self._ended[place.number] = Printed(line, finished.log, text)
            for part in _log_entry(place, line, began, finished):
                self._last_test(part)

    def take(self, number: int) -> Printed | None:
        with self._lock:
            return self._ended.pop(number, None)

    def catch_up(self) -> None:
        with self._lock:
            for followed in self._followed.values():
                self._show_more(followed)

    @contextlib.contextmanager
    def _following(self, place: Place, line: str, sandbox: Sandbox) -> Iterator[None]:
        """Shows a test's lines as they come under -V, so that the log of a killed job has them."""
        if not self._job.is_verbose:
            yield
            return
        number, limit = place.number, (sandbox.timeout or 0) * sandbox.timeout_scale
        self._write(
            f"\n{number}: Test command: {line}\n{number}: Working Directory: {place.entry.cwd}"
            + (f"\n{number}: Test timeout computed to be: {limit:g}" if limit else "")
        )
        with open(sandbox.next_log, "w+b", buffering=0) as file:
            with self._lock:
                self._followed[number] = _Followed(number, file)
            try:
                yield
            finally:
                with self._lock:
                    self._show_more(followed := self._followed.pop(number))
                    self._show(number, followed.rest)

    def _show_more(self, followed: _Followed) -> None:
        """Shows new lines only up to the present end, or a noisy test would hold up the run."""
        end = os.fstat(followed.file.fileno()).st_size
        while followed.file.tell() < end and (data := followed.file.read(_BLOCK)):
            data = followed.rest + data
            cut = data.rfind(b"\n") + 1 or (len(data) if len(data) >= _BLOCK else 0)
            self._show(followed.number, data[:cut])
            followed.rest = data[cut:]

    def _show(self, number: int, data: bytes) -> None:
        if data:
            lines = decoded(data).removesuffix("\n").split("\n")
            self._write("\n".join(f"{number}: {line}" for line in lines))


def clock_time(moment: float | None = None) -> str:
    return time.strftime("%b %d %H:%M %Z", time.localtime(moment))


def _log_entry(place: Place, line: str, began: str, finished: Finished) -> Iterator[str]:
    name = place.entry.name
    yield f"{place.number} Test: {name}\nCommand: {line}\nDirectory: {place.entry.cwd}\n"
    yield f'"{name}" start time: {began}\nOutput:\n{RULE}\n'
    yield from finished.log.blocks()
    yield f"<end of output>\nTest time = {finished.seconds:6.2f} sec\n{RULE}\n"


class Truncation:
    """Cuts a test's output down to the size that the XML files may hold."""

    def __init__(self, job: Job, request: Request) -> None:
        self._flags, self._custom = job.flags, request.custom
        self.apply("", has_passed=True)
        self.apply("", has_passed=False)

    def apply(self, text: str, *, has_passed: bool) -> str:
        which, default = ("passed", "1024") if has_passed else ("failed", "307200")
        flag = f"--test-output-size-{which}"
        custom = self._custom.get(f"CTEST_CUSTOM_MAXIMUM_{which.upper()}_TEST_OUTPUT_SIZE", "")
        most = int(custom) if custom.isdecimal() else None
        most = whole_number(flag, self._flags.last(flag) or default) if most is None else most
        part = self._flags.last("--test-output-truncation") or "tail"
        if part not in ("tail", "middle", "head"):
            raise SettingError("--test-output-truncation must be tail, middle or head")
        part = self._custom.get("CTEST_CUSTOM_TEST_OUTPUT_TRUNCATION") or part
        data = text.encode()
        if not 0 < most < len(data) or "CTEST_FULL_OUTPUT" in text:
            return text
        first = {"head": 0, "middle": most // 2}.get(part, most)
        gap = f"\n[... {len(data) - most:,} bytes left out, to keep within {most:,} ...]\n"
        start, end = data[:first], data[len(data) - (most - first) :]
        return start.decode(errors="ignore") + gap + end.decode(errors="ignore")
