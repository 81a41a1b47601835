"""Windows has no fork, so the user's process becomes the warden and runs its command again.

It keeps the run in a job object, so the whole run ends when the warden does.
"""

import contextlib
import os
import pickle
import signal
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, NoReturn

assert sys.platform == "win32"

from rocmtest.process.interrupts import interrupt_on_termination
from rocmtest.process.warden import BRIEF_SECONDS, TICK_SECONDS, Message, Tell, Warden
from rocmtest.process.windows.jobs import Job
from rocmtest.process.windows.statuses import return_code
from rocmtest.process.windows.waiting import ends_within

#: It names the file in which the run leaves its messages.
_MESSAGES = "ROCMTEST_WARDEN"
_SPELL_SECONDS = 0.1


def start(is_first: bool) -> Tell | None:
    if path := os.environ.pop(_MESSAGES, None):
        file = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_BINARY | os.O_TEMPORARY)
        interrupt_on_termination()

        def tell(message: bytes, descriptors: Sequence[int]) -> None:
            os.write(file, message)

        return tell
    if is_first:
        _serve_as_warden([sys.executable, *sys.orig_argv[1:]], os.environ)
    return None


def start_again(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    _serve_as_warden(command, environ)


def _serve_as_warden(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    # Windows removes the file when the last process that has it open is gone.
    with tempfile.NamedTemporaryFile(prefix="rocmtest-") as messages:
        given = {**environ, _MESSAGES: messages.name}
        status = _Warden(messages.file, command, given).serve()  # type: ignore[arg-type]
    sys.stdout.flush()
    os._exit(status)


class _Warden(Warden):
    def __init__(
        self, messages: BinaryIO, command: Sequence[str], environ: Mapping[str, str]
    ) -> None:
        super().__init__()
        self._file, self._read = messages, 0
        # The console sends both signals to the run itself.
        signal.signal(signal.SIGINT, lambda *_: self._note_stop(is_urgent=False))
        signal.signal(signal.SIGBREAK, lambda *_: self._note_stop(is_urgent=True))
        self._job = Job()
        # Unless they are inherited, streams that are not the console's would not reach it.
        self._run = self._job.start(list(command), env=dict(environ), close_fds=False)

    def serve(self) -> int:
        try:
            returncode = self._wait()
        finally:
            self._job.end(10 * BRIEF_SECONDS)
        return self._after_the_run(returncode)

    def _wait(self) -> int | None:
        next_sync = time.monotonic() + TICK_SECONDS
        while not ends_within(self._run, _SPELL_SECONDS):
            self._listen()
            if self._is_overdue():
                return None
            if time.monotonic() >= next_sync:
                self._tick()
                next_sync = time.monotonic() + TICK_SECONDS
        return return_code(self._run.returncode)

    def _messages(self) -> Iterator[Message]:
        with contextlib.suppress(EOFError, pickle.UnpicklingError):  # The rest is not written yet.
            while True:
                self._file.seek(self._read)
                subject, value = pickle.load(self._file)
                self._read = self._file.tell()
                yield subject, value

    def _sync_if_grown(self, journal: int | str, size: int) -> int:
        with open(journal, "r+b", buffering=0) as file:
            if (now := file.seek(0, os.SEEK_END)) != size:
                os.fsync(file)
        return now
