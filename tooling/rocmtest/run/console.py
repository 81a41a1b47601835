"""What a run prints while its tests run. It is written for someone who reads a CI job's log."""

import time
from collections import Counter
from collections.abc import Callable

from rocmtest.model import Outcome, Result, own_name
from rocmtest.reports.causes import cause_in_a_log
from rocmtest.run import events
from rocmtest.run.live import LiveLines, heading_of
from rocmtest.run.options import Options
from rocmtest.run.screen import Screen, Style
from rocmtest.run.slow import is_due, name_and_place, slow_line
from rocmtest.run.tests import Observation

#: This many failures with one cause are shown in full. Each later one gets only a line.
_SHOWN_IN_FULL = 3
#: After this long without output, the console prints how far the run is.
_SILENT_SECONDS = 30.0
_WORDS = {
    Outcome.PASSED: ("PASS", Style.GOOD),
    Outcome.FAILED: ("FAIL", Style.BAD),
    Outcome.ERROR: ("ERROR", Style.BAD),
    Outcome.SKIPPED: ("SKIP", Style.WARNING),
    Outcome.XFAILED: ("XFAIL", Style.WARNING),
    Outcome.QUARANTINED: ("QUARANTINED", Style.WARNING),
}


class Console:
    def __init__(
        self, screen: Screen, options: Options, explain: Callable[[Result], bool] | None = None
    ) -> None:
        """A door that has its own display passes `explain`, and the console then shows only
        failures.

        `explain` shows a failure's details. It returns False if it leaves them to the console.
        """
        self._screen, self._options, self._explain = screen, options, explain
        self.live = LiveLines(screen)
        self._causes: Counter[str] = Counter()
        self._failed: set[str] = set()
        #: This counts how often each running test has been reported as slow.
        self._named: Counter[str] = Counter()
        self._last_line, self._said_waiting = time.monotonic(), False

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Finished):
            self._named.pop(event.result.id, None)
            self._finished(event.result, event.seen)
        elif isinstance(event, events.Progress):
            self._progress(event)
        elif isinstance(event, events.Retrying):
            self._named.pop(event.result.id, None)
            if not self._explain:
                self._line("RETRY", event.result, Style.WARNING)
            self._show_output(event.result, event.seen)
        elif isinstance(event, events.Notice):
            self._write(event.text, Style.WARNING)
        elif isinstance(event, events.Waiting) and not self._said_waiting:
            self._said_waiting = True
            self._write("Waiting for a GPU or slot that another run on this machine holds")

    def _finished(self, result: Result, seen: Observation | None) -> None:
        if result.outcome is Outcome.PASSED and not (seen or self._options.verbose):
            return  # A batch may have a million of these.
        word, style = _WORDS[result.outcome]
        if result.outcome.is_bad:
            # Under --repeat, the summary has the rate of a test that fails again and again.
            if result.id not in self._failed or not self._options.is_repeating:
                self._failed.add(result.id)
                self._line(word, result, style)
                self._failure(result, seen)
            return
        is_unusual = result.flaky or result.outcome is Outcome.QUARANTINED
        if not self._explain and (is_unusual or self._options.verbose):
            self._line(
                "FLAKY" if result.flaky else "XPASS" if result.xpassed else word, result, style
            )
        self._show_output(result, seen)

    def _failure(self, result: Result, seen: Observation | None) -> None:
        cause = cause_in_a_log(result)
        self._causes[cause] += 1
        if self._causes[cause] > _SHOWN_IN_FULL or not self._options.shows_details:
            self._show_output(result, seen)
            return
        is_explained = self._explain and self._explain(result)
        # The line above has the first line of the details.
        details = "" if is_explained else result.details.removeprefix(result.message).strip("\n")
        if details:
            self._write(details)
        is_shown = self._options.show_output_on_subtest_fail or not (
            seen and seen.only_checks_failed
        )
        parts = {
            "runner output": result.output if is_shown or self._options.show_output else "",
            "stack": result.stack,
            "to repeat this failure": "\n".join(
                filter(None, [seen and seen.script, result.repeat])
            ),
        }
        for title, text in parts.items():
            if text:
                self._write(title, Style.PART)
                self._write(text.rstrip("\n"))
        self._write("")

    def _show_output(self, result: Result, seen: Observation | None) -> None:
        if self._options.show_output and seen and seen.output:
            self._write(f"runner output: {own_name(result.id)}", Style.PART)
            self._write(seen.output.rstrip("\n"))

    def _progress(self, progress: events.Progress) -> None:
        for each in progress.running:
            if is_due(each.seconds, each.timeout, self._named[each.id]):
                self._named[each.id] += 1
                self._write(slow_line(each.id, each.seconds, each.devices), Style.WARNING)
        is_silent = time.monotonic() - self._last_line >= _SILENT_SECONDS
        if is_silent and not (self._screen.live or self._options.quiet or self._explain):
            self._write(f"{'RUNNING':>11} {heading_of(progress)}; {len(self._failed)} failed")
        self.live.draw(progress)

    def _line(self, word: str, result: Result, style: Style) -> None:
        last = result.attempts[-1] if result.attempts else None
        name = name_and_place(result.id, last.devices if last else ())
        cause = f": {result.message}" if result.message else ""
        seconds = last.seconds if last else 0.0
        self._write(f"{word:>11} [{seconds:8.3f} s] {name}{cause}", style)

    def _write(self, text: str, style: Style = Style.PLAIN) -> None:
        self.live.erase()
        self._screen.write(text, style)
        self._last_line = time.monotonic()
