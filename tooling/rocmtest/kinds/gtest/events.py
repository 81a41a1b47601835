"""Follows a GoogleTest program from case to case, through the events that it sends to a socket.

Its output cannot be used for this, since a case can print anything, and many programs have their
own printer.
"""

import contextlib
import re
import selectors
import socket
import threading
import time
from collections.abc import Callable, Mapping
from urllib.parse import unquote

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.shared import PASSED, Step
from rocmtest.kinds.batching.tail import Tail
from rocmtest.kinds.gtest.report import UNEXPLAINED_SKIP, one_line
from rocmtest.model import Outcome, Verdict
from rocmtest.process import strip_colour
from rocmtest.process.conventions import WINDOWS

_EVENT = re.compile(
    r"^event=(?:(TestCaseStart&name|TestStart&name|TestPartResult&file)=(.*)"
    r"|TestEnd&passed=(\d)&elapsed_time=(\d+)ms)$",
    re.MULTILINE,
)
_SUITE, _CASE, _CHECK = "TestCaseStart&name", "TestStart&name", "TestPartResult&file"
_PLACE = re.compile(r"(.*)&line=(-?\d+)&message=(.*)")
_LINE = re.compile(
    r"\[-{10}\] \d+ tests? from ([^\s,]+)(?:, where .*)?\r?$|\[ RUN {6}\] ([^\s.]+)\.([^\r\n]+)"
    r"|\[ +(OK|FAILED|SKIPPED) +\] .{1,4000} \((\d{1,12}) ms\)",
    re.MULTILINE,
)
_SKIPPED = b": Skipped\n"
_MOST_BYTES = 1 << 22
#: The reader pauses this long, so that each read takes many events.
_PAUSE_SECONDS = 0.01
#: We wait this long for a connection that a leftover child of the program keeps open.
_LAST_EVENTS_SECONDS = 1.0


class Events:
    """Listens on loopback while it is entered. Read its fields afterwards."""

    def __init__(self, log: str, on_news: Callable[[str, Mapping[str, Step]], None]) -> None:
        """`on_news` is given the running case, and those that have just ended."""
        #: The cases that have ended, in order. Only the report has their final verdicts.
        self.ended: dict[str, Step] = {}
        #: The case that has started and not ended.
        self.running = ""
        #: The suite that has started, as long as none of its cases has.
        self.setting_up = ""
        #: The flags that make the program send its events here.
        self.flags: list[str] = []
        self._log, self._on_news, self._suite, self._rest = log, on_news, "", b""
        self._progress, self._clock, self._is_over = time.monotonic(), time.time(), False
        #: The failures and skips of the running case, and how much of the log has been searched.
        self._checks: list[str] = []
        self._searched = 0
        #: Each file and line that GoogleTest has printed a skip for.
        self._skips: set[str] = set()

    def last_progress(self) -> float:
        """Returns when a suite or a case last started or ended, on the monotonic clock."""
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
        """Reads the first connection. Any others, as from a death test's process, are ignored."""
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
        """Parses events.

        A start has a kind and a name, and an end has a verdict and milliseconds.
        """
        return _EVENT.findall(text)

    def _take(self, data: bytes) -> None:
        lines, _, self._rest = (self._rest[-_MOST_BYTES:] + data).rpartition(b"\n")
        if not (events := self._events_in(lines.decode(errors="replace"))):
            return
        # Events come in bunches, so the times are made to follow one another.
        spent = sum([int(each[3]) for each in events if each[3]]) / 1000
        clock, running, news = max(self._clock, time.time() - spent), self.running, {}
        for event, text, passed, milliseconds in events:
            if event == _CASE:
                running, self.setting_up, self._checks = f"{self._suite}.{text}", "", []
            elif event == _SUITE:
                self._suite = self.setting_up = text
            elif event == _CHECK:
                self._checks.append(text)
            elif running:
                seconds = int(milliseconds) / 1000 if milliseconds != "0" else 0.0
                news[running] = Step(PASSED if passed == "1" else self._no_pass(), clock, seconds)
                clock, running = clock + seconds if seconds else clock, ""
        if any(each[0] != _CHECK for each in events):
            self._progress = time.monotonic()
        self._clock, self.running = clock, running
        self.ended |= news
        self._tell(news)

    def _tell(self, news: Mapping[str, Step]) -> None:
        self._on_news(self.running, news)

    def _no_pass(self) -> Verdict:
        """Tells a skip from a failure by the printed output, since the events do not."""
        found = filter(None, map(_PLACE.fullmatch, self._checks))
        checks = [(unquote(f"{each[1]}:{each[2]}"), unquote(each[3])) for each in found]
        for place, message in checks:
            if message.startswith("Succeeded"):
                continue
            if not self._is_skip(place):
                return Verdict(Outcome.FAILED, one_line(f"{place}\n{message}"))
        if not checks:
            return Verdict(Outcome.FAILED, "it did not pass")
        return Verdict(Outcome.SKIPPED, " ".join(checks[-1][1].split()) or UNEXPLAINED_SKIP)

    def _is_skip(self, place: str) -> bool:
        if place not in self._skips:
            with contextlib.suppress(OSError), open(self._log, "rb") as log:
                log.seek(self._searched)
                for line in log:
                    self._searched += len(line) if line.endswith(b"\n") else 0
                    if line.endswith(_SKIPPED):
                        self._skips.add(line.removesuffix(_SKIPPED).decode(errors="replace"))
        return place in self._skips


class PrintedEvents(Events):
    """Follows the printed lines, which show progress but prove no verdict.

    This is needed on Windows, where GoogleTest sends no events.
    """

    def __enter__(self) -> "Events":
        self._tail = Tail(self._log, self._take)
        self._tail.__enter__()
        return self

    def __exit__(self, *_: object) -> None:
        self._tail.__exit__()

    def _tell(self, news: Mapping[str, Step]) -> None:
        self._on_news(self.running, {})

    def _events_in(self, text: str) -> list[tuple[str, str, str, str]]:
        events = []
        for heading, suite, case, word, milliseconds in _LINE.findall(strip_colour(text)):
            if heading or suite:
                events.append((_SUITE, heading or suite, "", ""))
            if case:
                events.append((_CASE, case, "", ""))
            if word:  # A case can print any word. Without a report, this one will run again.
                events.append(("", "", "1", milliseconds))
        return events


def events_for(sandbox: Sandbox, on_news: Callable[[str, Mapping[str, Step]], None]) -> Events:
    """Returns the follower for the next program that runs in this sandbox."""
    return (PrintedEvents if WINDOWS else Events)(sandbox.next_log, on_news)


def _received(source: socket.socket) -> bytes:
    try:
        return source.recv(_MOST_BYTES)
    except ConnectionError:
        return b""
