"""`--repeat` and `--repeat-for`: the tests run round after round, and each has one result."""

import argparse
import math
import re
import time
from collections.abc import Callable
from dataclasses import replace

import pytest

from rocmtest.engine.dispatcher import Dispatcher
from rocmtest.model import INTERRUPTED, Outcome, Result
from rocmtest.plugin.internals import terminal_counts
from rocmtest.plugin.option_names import add_option

_UNITS = {"s": 1, "m": 60, "h": 3600}
_MOST_ROUNDS = 10**9
#: Of pytest's lists of reports. A test stays in the first that has it.
_BY_WEIGHT = ("failed", "error", "quarantined", "xfailed", "xpassed", "passed", "skipped", "")


def _seconds(text: str) -> float:
    parts = re.fullmatch(r"(?:\d{1,9}(?:\.\d+)? ?[hms] ?)+", text.strip().lower())
    if not parts:
        raise argparse.ArgumentTypeError(f"{text[:80]!r} is not a time such as 90s, 10m or 1h30m")
    return sum(float(n) * _UNITS[unit] for n, unit in re.findall(r"([\d.]+) ?([hms])", parts[0]))


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "run the tests N times, and give each one's failure rate"
    add_option(parser, "--repeat", type=int, metavar="N", help=text)
    text = "likewise, until this time has passed, as in 10m"
    add_option(parser, "--repeat-for", type=_seconds, metavar="TIME", help=text)


def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.rocmtest_repeat is not None and not 1 <= option.rocmtest_repeat <= _MOST_ROUNDS:
        raise pytest.UsageError(f"--repeat must be from 1 to {_MOST_ROUNDS}")
    if is_repeating(config) and getattr(option, "dist", "no") not in ("no", "load"):
        raise pytest.UsageError(f"--repeat and --repeat-for do not work with --dist {option.dist}")


def is_repeating(config: pytest.Config) -> bool:
    return (
        config.option.rocmtest_repeat is not None or config.option.rocmtest_repeat_for is not None
    )


class Rounds:
    def __init__(self, config: pytest.Config, dispatcher: Dispatcher) -> None:
        self._config, self._dispatcher, option = config, dispatcher, config.option
        self._deadline = time.monotonic() + (
            math.inf if option.rocmtest_repeat_for is None else option.rocmtest_repeat_for
        )
        self._last = option.rocmtest_repeat or _MOST_ROUNDS
        self.may_go_on = is_repeating(config)

    def go_on(self, start_round: Callable[[], None]) -> None:
        """Call whenever a round may have ended."""
        dispatcher = self._dispatcher
        if not self.may_go_on or dispatcher.backlog or dispatcher.running:
            return
        keep_one_report_each(self._config)
        is_over = dispatcher.round >= self._last or time.monotonic() >= self._deadline
        if is_over or dispatcher.is_winding_down:
            self.may_go_on = False
        else:
            dispatcher.round += 1
            start_round()


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    if is_repeating(session.config):
        keep_one_report_each(session.config)


def keep_one_report_each(config: pytest.Config) -> None:
    """So that the terminal counts tests, as the reports do, and shows each failure once."""
    counts = terminal_counts(config)
    seen: set[str] = set()
    for word in [word for word in _BY_WEIGHT if word in counts]:
        first = {report.nodeid: report for report in reversed(counts.pop(word))}
        if kept := [report for test, report in reversed(first.items()) if test not in seen]:
            counts[word] = kept
        seen.update(first)


class Tally:
    """Folds each test's rounds into its first failure, or else its latest pass."""

    def __init__(self) -> None:
        self._so_far: dict[str, Result] = {}

    def with_earlier_rounds(self, result: Result) -> Result:
        earlier = self._so_far.get(result.id, result)
        ran = result.outcome is not Outcome.SKIPPED and result.message != INTERRUPTED
        runs, failures = earlier.runs + ran, earlier.failures + (ran and _weight(result) > 1)
        stands = _weight(earlier) > _weight(result) or earlier.outcome.is_bad
        self._so_far[result.id] = replace(
            earlier if stands else result, runs=runs, failures=failures
        )
        return self._so_far[result.id]


def _weight(result: Result) -> int:
    """Above 1 for a failure of any sort."""
    if result.outcome.is_bad:
        return 3
    if result.flaky or result.outcome is Outcome.QUARANTINED:
        return 2
    return int(result.outcome is not Outcome.SKIPPED)
