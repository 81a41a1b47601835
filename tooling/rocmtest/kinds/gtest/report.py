"""Judges cases by GoogleTest's XML report and by how the program ended."""

import contextlib
import functools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.parsers import expat

from rocmtest.kinds.batching.shared import PASSED
from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished

FILTERED_OUT = Verdict(
    Outcome.FAILED,
    "the program did not run this case; does it set a filter, or choose its cases by the time?",
)
UNEXPLAINED_SKIP = "GTEST_SKIP() with no message, or in a global environment"
_SKIPPED_WITHOUT_A_CAUSE = Verdict(Outcome.SKIPPED, UNEXPLAINED_SKIP)
_HEADLINE_LENGTH = 300
_PRINTED_FAILURE = r"(?m)^(.+): Failure\n((?:[^\[\n].*\n){0,20})"
#: This matches the start of the epoch in any time zone.
_EPOCH_DATES = ("1970-01-01", "1969-12-31")
#: GoogleTest writes the keys of a suite's properties as attributes, whatever they are.
_SUITE_TAG = re.compile(
    r'(<!\[CDATA\[.*?\]\]>)|(<testsuites|<testsuite name="[^"]*") .*?">(?=\r?\n)', re.DOTALL
)
_PIECE = 1 << 20


class Report:
    """A report or a list. It is read in pieces, since it may have a million cases."""

    def __init__(self, pieces: Iterable[str]) -> None:
        #: Each case's verdict by the report alone, in the report's order.
        self.cases: dict[str, Verdict] = {}
        #: The type and the value of each case that has them.
        self.parameters: dict[str, str] = {}
        #: A name that several cases have.
        self.repeated = ""
        #: The failures of global environments, and of setting up or tearing down a suite.
        self.other_failures: list[str] = []
        self._suite = self._case = ""
        #: The pieces of each message, by the case's name and the element's.
        self._messages: dict[str, dict[str, list[list[str]]]] = {}
        self._parser = expat.ParserCreate()
        self._parser.StartElementHandler, self._parser.buffer_text = self._start, True
        for piece in pieces:
            self._parser.Parse(piece, False)
        self._parser.Parse("", True)
        del self._parser
        self._has_failed_cases = False
        for name, found in self._messages.items():
            self._conclude(name, found)

    def fault(self, finished: Finished) -> str:
        """Returns what went wrong, if no failed case accounts for it."""
        if self.other_failures:
            return _reason(self.other_failures)
        accounted_for = finished.returncode == 1 and self._has_failed_cases
        if finished.timed_out or not (finished.ok or accounted_for):
            ending = f"the program {finished.ending} outside the case"
            return ending if self._has_failed_cases else _with_printed_failure(ending, finished)
        return ""

    def verdict_on(self, name: str) -> Verdict:
        return self.cases.get(name, FILTERED_OUT)

    def _start(self, tag: str, given: dict[str, str]) -> None:
        if tag == "testcase":
            self._case = name = given.get("name", "") and f"{self._suite}.{given['name']}"
            if not name:
                return
            if name in self.cases:
                self.repeated = name
            if given.get("status") != "run":
                self.cases[name] = FILTERED_OUT
                if "value_param" in given or "type_param" in given:
                    self.parameters[name] = _parameters(given)
            # GoogleTest calls a case completed when a global environment skipped it.
            elif (
                given.get("result") == "skipped" or given.get("timestamp", "")[:10] in _EPOCH_DATES
            ):
                self.cases[name] = _SKIPPED_WITHOUT_A_CAUSE
            else:
                self.cases[name] = PASSED
        elif tag == "testsuite":
            self._suite, self._case = given.get("name", ""), ""
        elif tag in ("failure", "skipped", "property"):
            pieces = [given.get("name", ""), given.get("value", "")] if tag == "property" else []
            self._messages.setdefault(self._case, {}).setdefault(tag, []).append(pieces)
            if tag != "property":
                self._parser.CharacterDataHandler = pieces.append
                self._parser.EndElementHandler = self._end_of_message

    def _end_of_message(self, tag: str) -> None:
        self._parser.CharacterDataHandler = self._parser.EndElementHandler = None

    def _conclude(self, name: str, found: dict[str, list[list[str]]]) -> None:
        """Gives a case its verdict from its messages. Each starts with a file and a line."""
        failures, skips = (
            ["".join(pieces).strip() for pieces in found.get(tag, ())]
            for tag in ("failure", "skipped")
        )
        if not name:
            self.other_failures = failures
            return
        self._has_failed_cases |= bool(failures)
        properties = tuple((key, value) for key, value in found.get("property", ()))
        verdict, so_far = functools.partial(Verdict, properties=properties), self.cases[name]
        if so_far is FILTERED_OUT:
            return
        if failures:
            self.cases[name] = verdict(Outcome.FAILED, _reason(failures))
        else:
            cause = _cause_of_skip(skips) if so_far is _SKIPPED_WITHOUT_A_CAUSE else ""
            self.cases[name] = verdict(so_far.outcome, cause)


def read_report(path: Path) -> Report | None:
    """Reads a report. Returns None if it is missing or cut short."""
    try:
        with contextlib.suppress(expat.ExpatError):
            return Report(_pieces_of(path))
        return Report([_SUITE_TAG.sub(lambda t: t[1] or f"{t[2]}>", "".join(_pieces_of(path)))])
    except (OSError, expat.ExpatError):
        return None


def _pieces_of(path: Path) -> Iterator[str]:
    """Yields the report as valid text. GoogleTest copies any bytes of a message into it."""
    with path.open(encoding="utf-8", errors="replace") as file:
        while piece := file.read(_PIECE):
            yield piece.replace("\ufffe", "?").replace("\uffff", "?")


def judge(name: str, report: Report | None, finished: Finished) -> Verdict:
    """Judges one case. A pass needs a report that it ran without failures, and a clean exit."""
    if report is None:
        return Verdict(Outcome.FAILED, without_a_report(finished))
    verdict, fault = report.verdict_on(name), report.fault(finished)
    if verdict.outcome.is_bad and verdict is not FILTERED_OUT:
        reason = "\n\n".join([verdict.reason, *report.other_failures])
        return Verdict(Outcome.FAILED, reason, properties=verdict.properties)
    return Verdict(Outcome.FAILED, fault, properties=verdict.properties) if fault else verdict


def without_a_report(finished: Finished) -> str:
    ending = f"the program {finished.ending} before GoogleTest wrote its report"
    return _with_printed_failure(ending, finished)


def _with_printed_failure(ending: str, finished: Finished) -> str:
    """Adds a failure that only the output has, as one before a crash or in SetUpTestSuite."""
    if printed := finished.log.search(_PRINTED_FAILURE):
        failure = f"{printed[1]}\n{printed[2]}".strip()
        return f"{ending}, after {one_line(failure)}\n\n{failure}"
    return ending


def _parameters(case: dict[str, str]) -> str:
    labels = (("type_param", "TypeParam"), ("value_param", "GetParam()"))
    return ", ".join([f"{label} = {case[key]}" for key, label in labels if case.get(key)])


def _reason(failures: list[str]) -> str:
    return "\n\n".join([one_line(failures[0]), *failures])


def one_line(message: str) -> str:
    place, _, text = message.partition("\n")
    return f"{Path(place).name}: {' '.join(text.split())}"[:_HEADLINE_LENGTH]


def _cause_of_skip(messages: Iterable[str]) -> str:
    causes = (" ".join(message.partition("\n")[2].split()) for message in messages)
    return "; ".join(dict.fromkeys(filter(None, causes))) or UNEXPLAINED_SKIP
