"""Reads the report of Catch2's XML reporter while the program writes it."""

import codecs
import re
import time
from collections.abc import Mapping
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

from rocmtest.kinds.batching.shared import PASSED, Step, Watcher
from rocmtest.kinds.catch2.report import EXPECTED_FAILURE, HEADLINE_LENGTH, UNEXPLAINED_SKIP
from rocmtest.model import Outcome, Verdict

#: Catch2 lets these through, although XML has no place for them.
_NOT_XML = re.compile("[\x0b\x0c\ufffe\uffff]")
_FAILURES = ("Expression", "Exception", "Failure")


class Stream:
    def __init__(self, test_of: Mapping[str, str], watcher: Watcher) -> None:
        """`test_of` maps each case's name, stripped of outer spaces, to its test."""
        self._test_of, self._watcher = test_of, watcher
        self.ended: dict[str, Step] = {}
        #: Each test's warnings, and what it wrote to C++'s streams. The reporter keeps those.
        self.output: dict[str, str] = {}
        self.running = ""
        #: The number of failed assertions, once the report has its totals.
        self.failed_checks: int | None = None
        #: A child that the program forked may have written into the report too.
        self.is_damaged = False
        self._progress, self._clock = time.monotonic(), time.time()
        self._parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._is_in_case = self._has_crashed = False

    def last_progress(self) -> float:
        return self._progress

    def take(self, data: bytes) -> None:
        if self.is_damaged or self._has_crashed:
            return
        news: dict[str, Step] = {}
        try:
            self._parser.feed(_NOT_XML.sub("?", self._decoder.decode(data)))
            for event, element in self._parser.read_events():  # type: ignore[misc]
                assert isinstance(element, Element)
                if not self._has_crashed:
                    self._take_element(event == "start", element, news)
        except (ParseError, ValueError):
            self.is_damaged = True
        self.ended |= news
        self._watcher(self.running, news)

    def _take_element(self, is_start: bool, element: Element, news: dict[str, Step]) -> None:
        if element.tag == "FatalErrorCondition":  # Catch2 goes on to write a whole report.
            self._has_crashed = True
        elif element.tag == "OverallResults" and not self._is_in_case:
            self.failed_checks = int(element.get("failures", 0))
        elif element.tag == "TestCase":
            test = self._test_of.get(element.get("name", ""), "")
            self._progress, self._is_in_case = time.monotonic(), is_start
            self.running = test if is_start else ""
            if test and not is_start:
                news[test] = self._step_of(test, element)
                element.clear()

    def _step_of(self, test: str, case: Element) -> Step:
        if (result := case.find("OverallResult")) is None:
            raise ValueError("the case has no result")
        said = (*map(_words_in, case.iter("Warning")), "".join(result.itertext()).strip())
        if text := "\n".join(filter(None, said)):
            self.output[test] = f"{text}\n"
        seconds = float(result.get("durationInSeconds", 0))
        start = max(self._clock, time.time() - seconds)
        self._clock = start + seconds
        return Step(_verdict_of(case, result), start, seconds)


def _verdict_of(case: Element, result: Element) -> Verdict:
    checks = (each for each in case.iter() if each.tag in _FAILURES)
    failure = next((each for each in checks if each.get("success") != "true"), None)
    if result.get("success") != "true":
        reason = "Catch2 says that it failed" if failure is None else _one_line(failure)
        return Verdict(Outcome.FAILED, reason)
    if failure is not None and re.search(r"\[!(should|may)fail\]", case.get("tags", "")):
        return EXPECTED_FAILURE
    if (skip := next(case.iter("Skip"), None)) is not None:
        return Verdict(Outcome.SKIPPED, _words_in(skip) or UNEXPLAINED_SKIP)
    return PASSED


def _one_line(check: Element) -> str:
    text = _words_in(check)
    if (original := check.find("Original")) is not None:
        rest = " ".join(_words_in(each) for each in check if each is not original)
        text = f"{check.get('type')}( {_words_in(original)} ) with expansion: {rest}"
    return f"{Path(check.get('filename', '')).name}:{check.get('line')}: {text}"[:HEADLINE_LENGTH]


def _words_in(element: Element) -> str:
    return " ".join("".join(element.itertext()).split())
