"""Shows a run's events as CTest would, and keeps a record of each test."""

import contextlib
import threading
from collections.abc import Callable
from functools import cached_property

from rocmtest.cli._ctest.job import Job
from rocmtest.cli._ctest.lines import Columns
from rocmtest.cli._ctest.printed import RULE, Outputs, Printed, Truncation
from rocmtest.cli._ctest.records import DISABLED, PASSED, Record, for_cdash, name_in_id, name_of
from rocmtest.kinds.ctest.request import Place, Request
from rocmtest.model import Outcome, split_pinned
from rocmtest.run import events
from rocmtest.run.console import Console
from rocmtest.run.output import ConsoleCopy
from rocmtest.run.screen import Screen, Style, Terminal
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Observation

_LEAST_WIDTH = 30


class SharedScreen(Screen):
    """A screen that any thread may write to. Under -Q, only the console's copy gets the text."""

    def __init__(self, job: Job, copy: ConsoleCopy, *, monochrome: bool) -> None:
        self._terminal = None if "-Q" in job.flags else Terminal(copy, monochrome=monochrome)
        self._copy, self._lock = copy, threading.Lock()
        is_brief = job.flags.has("--progress", "CTEST_PROGRESS_OUTPUT") and not job.is_verbose
        self.live = self._terminal.live if self._terminal and is_brief else None

    def write(self, text: str, style: Style = Style.PLAIN) -> None:
        text = text.replace("\0", "\n")  # ctest does this too, or grep would call the log binary.
        with self._lock:
            if self._terminal:
                self._terminal.write(text, style)
            else:
                self._copy.write(f"{text}\n")


class Display:
    def __init__(
        self,
        job: Job,
        request: Request,
        stages: Stages,
        screen: Screen,
        last_test: Callable[[str], None],
    ) -> None:
        """`last_test` appends to LastTest.log."""
        self._job, self._request, self._stages, self._screen = job, request, stages, screen
        self._least_width = job.flags.whole_number("--max-width") or _LEAST_WIDTH
        self._truncation, self._last_test = Truncation(job, request), last_test
        #: The console reports slow tests, and draws the lines for --progress.
        self.console = Console(screen, stages.context.options, explain=lambda _: True)
        self.outputs = Outputs(job, screen.write, last_test)
        #: The records are kept by test id. If a test runs in several rounds, its failure is kept.
        self.records: dict[str, Record] = {}
        self._running: set[str] = set()

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Started):
            self._start(event.id)
        elif isinstance(event, events.Finished | events.Retrying):
            self._start(event.result.id)
            self._running.remove(event.result.id)
            self._ended(event)
        else:
            self.outputs.catch_up()
            self.console(event)

    def place_of(self, test: str) -> Place | None:
        places = self._request.places
        return places.get(name_in_id(test)) or places.get(name_in_id(split_pinned(test)[0]))

    def _number_and_name(self, test: str) -> tuple[int, str]:
        place = self.place_of(test)
        return place.number if place else 0, name_of(test, place)

    @cached_property
    def _columns(self) -> Columns:
        tests = [self._number_and_name(test.id) for test in self._stages.tests]
        return Columns(tests, self._least_width)

    def _start(self, test: str) -> None:
        """Prints a test's Start line once. A test in a batch may be announced twice, or never."""
        if test not in self._running and not self._screen.live:
            self._write(self._columns.start(*self._number_and_name(test)))
        self._running.add(test)

    def _ended(self, event: events.Finished | events.Retrying) -> None:
        result, place = event.result, self.place_of(event.result.id)
        own = self.outputs.take(place.number) if place else None
        printed = own or Printed(text=event.seen.output if event.seen else "")
        text, measurements, labels, details = for_cdash(printed.text)
        text = self._truncation.apply(text, has_passed=result.outcome is Outcome.PASSED)
        record = Record(result, place, printed.command, text, measurements, labels, details)
        earlier, is_final = self.records.get(result.id), isinstance(event, events.Finished)
        if is_final and not (earlier and earlier.has_failed):
            self.records[result.id] = record
        if self._job.is_verbose and not own and printed.text:
            self._write("\n".join(f"{record.number}: {e}" for e in printed.text.splitlines()))
        if record.has_failed or not self._screen.live:
            self._write(self._columns.end(record, len(self.records) if is_final else None))
        verdict = "Failed" if record.has_failed else record.status
        self._last_test(f'"{record.name}": Test {verdict}. {result.message}'.rstrip())
        self._last_test(f"\n{RULE}\n\n")
        if result.message and record.status not in (PASSED, DISABLED):
            known = f"{result.outcome.value}: " if result.is_excused else ""
            self._write(
                f"    {known}{result.message}", Style.BAD if record.has_failed else Style.PLAIN
            )
        if record.has_failed:
            self._explain(record, printed, event.seen)

    def _explain(self, record: Record, printed: Printed, seen: Observation | None) -> None:
        job, result = self._job, record.result
        if not (job.is_verbose or job.flags.has("--output-on-failure", "CTEST_OUTPUT_ON_FAILURE")):
            return
        if not job.is_verbose:
            with contextlib.suppress(FileNotFoundError):  # The test may have removed it.
                for block in printed.log.blocks() if printed.log else [printed.text]:
                    if block:
                        self._write(block.removesuffix("\n"))
        repeating = "\n".join(filter(None, [seen and seen.script, result.repeat]))
        for title, text in {"stack": result.stack, "to repeat this failure": repeating}.items():
            if text:
                self._write(title, Style.PART)
                self._write(text.rstrip("\n"))
        self._write("")

    def _write(self, text: str, style: Style = Style.PLAIN) -> None:
        self.console.live.erase()
        self._screen.write(text, style)
