"""Follows a GoogleTest program from case to case, through the events that it sends to a socket.

What it prints would not do: a case can print anything, and many programs have their own printer.
"""

import contextlib
import re
import selectors
import socket
import threading
import time
from collections.abc import Callable
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.process import strip_colour
from rocmtest.process.conventions import WINDOWS

_EVENT = re.compile(
    r"^event=(?:(TestCaseStart|TestStart)&name=(.*)|TestEnd&passed=(\d)&elapsed_time=(\d+)ms"
    r"|TestCaseEnd&passed=0.*)$",
    re.MULTILINE,
)
_LINE = re.compile(
    r"\[-{10}\] \d+ tests? from ([^\s,]+)(?:, where .*)?\r?$|\[ RUN {6}\] ([^\s.]+)\.([^\r\n]+)"
    r"|\[ +(OK|FAILED|SKIPPED) +\] .{1,4000} \((\d{1,12}) ms\)",
    re.MULTILINE,
)
_MOST_BYTES = 1 << 22
#: Between reads, so that each takes many events.
_PAUSE_SECONDS = 0.005
#: For a connection that something which the program left running keeps open.
_LAST_EVENTS_SECONDS = 1.0


class Step(NamedTuple):
    #: The events do not tell a skip from a failure.
    passed: bool
    #: Seconds since the epoch.
    start: float
    seconds: float


class Events:
    """Listens on loopback while it is entered. Read its fields afterwards."""

    #: Whether a pass that it tells of may be believed.
    IS_PROOF = True

    def __init__(self, on_start: Callable[[str], None] | None = None) -> None:
        #: The cases that have ended, in order.
        self.ended: dict[str, Step] = {}
        #: The case that has started and not ended.
        self.running = ""
        #: The suite that has started, as long as none of its cases has.
        self.setting_up = ""
        #: Those that have ended with a failure, which may be of their setup or teardown.
        self.failed_suites: set[str] = set()
        #: For the program.
        self.flags: list[str] = []
        self._on_start, self._suite, self._rest = on_start, "", b""
        self._progress, self._clock, self._is_over = time.monotonic(), time.time(), False

    def last_progress(self) -> float:
        """When a suite or a case last started or ended, on the monotonic clock."""
        return self._progress

    def __enter__(self) -> "Events":
        self._server = socket.create_server(("127.0.0.1", 0))
        self._woken, self._waker = socket.socketpair()
        self.flags = [f"--gtest_stream_result_to=127.0.0.1:{self._server.getsockname()[1]}"]
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._is_over = True
        self._waker.close()
        self._thread.join()

    def _listen(self) -> None:
        """A death test's process connects too. Only the first connection is heeded."""
        first = None
        with contextlib.ExitStack() as stack, selectors.DefaultSelector() as selector:
            for each in (self._server, self._woken):
                selector.register(stack.enter_context(each), selectors.EVENT_READ, each)
            patience = None
            while ready := selector.select(patience):
                for source in (key.data for key, _ in ready):
                    if source is self._server:
                        connection = stack.enter_context(source.accept()[0])
                        selector.register(connection, selectors.EVENT_READ, connection)
                        first = first or connection
                    elif not (data := _received(source)):
                        selector.unregister(source)
                        source.close()
                    elif source is first:
                        self._take(data)
                if not self._is_over:
                    time.sleep(_PAUSE_SECONDS)
                else:
                    patience = _LAST_EVENTS_SECONDS if first and first.fileno() >= 0 else 0

    def _events_in(self, text: str) -> list[tuple[str, str, str, str]]:
        """For a start, its kind and name. For an end, whether it passed and its milliseconds."""
        return _EVENT.findall(text)

    def _take(self, data: bytes) -> None:
        lines, _, self._rest = (self._rest + data).rpartition(b"\n")
        if not (events := self._events_in(lines.decode(errors="replace"))):
            return
        self._progress, now, latest = time.monotonic(), time.time(), ""
        # Events come in bunches, so the times are made to follow one another.
        self._clock = max(self._clock, now - sum(int(each[3] or 0) for each in events) / 1000)
        for event, name, passed, milliseconds in events:
            if event == "TestCaseStart":
                self._suite = self.setting_up = name
            elif event == "TestStart":
                latest = self.running = f"{self._suite}.{name}"
                self.setting_up = ""
            elif not passed:
                self.failed_suites.add(self._suite)
            elif self.running:
                seconds = int(milliseconds) / 1000
                self.ended[self.running] = Step(passed == "1", self._clock, seconds)
                self._clock, self.running = self._clock + seconds, ""
        if latest and self._on_start:
            self._on_start(latest)


class PrintedEvents(Events):
    """GoogleTest sends none on Windows. Its lines show how far it has got, but prove no pass."""

    IS_PROOF = False

    def __init__(self, log: str, on_start: Callable[[str], None] | None = None) -> None:
        super().__init__(on_start)
        self._log, self._over = log, threading.Event()

    def __enter__(self) -> "Events":
        open(self._log, "wb").close()  # so that it is there to be followed
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()
        self._thread.join()

    def _listen(self) -> None:
        with open(self._log, "rb", buffering=0) as log:
            while True:
                was_over = self._over.is_set()
                log.seek(log.tell())  # or Wine's C library would stay at the end that it met
                if data := log.read(_MOST_BYTES):
                    self._rest = self._rest[-_MOST_BYTES:]
                    self._take(data)
                elif was_over:
                    return
                else:
                    self._over.wait(10 * _PAUSE_SECONDS)

    def _events_in(self, text: str) -> list[tuple[str, str, str, str]]:
        events = []
        for heading, suite, case, word, milliseconds in _LINE.findall(strip_colour(text)):
            if heading or suite:
                events.append(("TestCaseStart", heading or suite, "", ""))
            if case:
                events.append(("TestStart", case, "", ""))
            if word:
                events.append(("", "", "1" if word == "OK" else "0", milliseconds))
        return events


def events_for(sandbox: Sandbox, on_start: Callable[[str], None] | None = None) -> Events:
    """Of the next program that runs there."""
    return PrintedEvents(sandbox.next_log, on_start) if WINDOWS else Events(on_start)


def _received(source: socket.socket) -> bytes:
    try:
        return source.recv(_MOST_BYTES)
    except ConnectionError:
        return b""
