"""Judges cases by GoogleTest's XML report and by how the program ended."""

import contextlib
import functools
import re
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished

FILTERED_OUT = Verdict(Outcome.FAILED, "the program did not run this case; does it set a filter?")
UNEXPLAINED_SKIP = "GTEST_SKIP() with no message, or in a global environment"
_PASSED = Verdict(Outcome.PASSED)
_HEADLINE_LENGTH = 300
_PRINTED_FAILURE = r"(?m)^(.+): Failure\n((?:[^\[\n].*\n){0,20})"
#: Time zero, in any time zone.
_EPOCH_DATES = ("1970-01-01", "1969-12-31")
#: GoogleTest writes the keys of a suite's properties as attributes, whatever they are.
_SUITE_TAG = re.compile(
    r'(<!\[CDATA\[.*?\]\]>)|(<testsuites|<testsuite name="[^"]*") .*?">(?=\r?\n)', re.DOTALL
)


class Report:
    def __init__(self, root: Element) -> None:
        found = [
            (f"{suite.get('name')}.{case.get('name')}", case)
            for suite in root.iter("testsuite")
            for case in suite.iter("testcase")
            if case.get("name")
        ]
        self._root, self.cases, self.names = root, dict(found), [name for name, _ in found]

    @functools.cached_property
    def failures_in_cases(self) -> set[Element]:
        return {each for case in self.cases.values() if len(case) for each in case.iter("failure")}

    @functools.cached_property
    def other_failures(self) -> list[str]:
        """Those of global environments, and of setting a suite up or tearing it down."""
        return _messages(f for f in self._root.iter("failure") if f not in self.failures_in_cases)

    def fault(self, finished: Finished) -> str:
        """What went wrong that no failed case accounts for."""
        if self.other_failures:
            return _reason(self.other_failures)
        accounted_for = finished.returncode == 1 and self.failures_in_cases
        if finished.timed_out or not (finished.ok or accounted_for):
            return bad_ending(finished, "outside the case")
        return ""

    def seconds_of(self, name: str) -> float:
        seconds = self.cases[name].get("time", "") if name in self.cases else ""
        return float(seconds) if re.fullmatch(r"[0-9]{1,9}\.?[0-9]*", seconds) else 0.0

    def verdict_on(self, name: str) -> Verdict:
        """By what the report says of that case alone."""
        case = self.cases.get(name)
        if case is None or case.get("status") != "run":
            return FILTERED_OUT
        # GoogleTest calls a case completed when a global environment skipped it.
        never_started = case.get("timestamp", "").startswith(_EPOCH_DATES)
        skipped = never_started or case.get("result") == "skipped"
        if not (skipped or len(case)):
            return _PASSED
        properties = tuple((p.get("name", ""), p.get("value", "")) for p in case.iter("property"))
        verdict = functools.partial(Verdict, properties=properties)
        if failures := _messages(case.iter("failure")):
            return verdict(Outcome.FAILED, _reason(failures))
        return (
            verdict(Outcome.SKIPPED, _cause_of_skip(case)) if skipped else verdict(Outcome.PASSED)
        )


def read_report(path: Path) -> Report | None:
    """None if it is missing or cut short."""
    try:
        # GoogleTest declares UTF-8, but copies whatever bytes a message has.
        text = path.read_text("utf-8", errors="replace").replace("\ufffe", "?")
        text = text.replace("\uffff", "?")
        with contextlib.suppress(ElementTree.ParseError):
            return Report(ElementTree.fromstring(text))
        return Report(ElementTree.fromstring(_SUITE_TAG.sub(lambda t: t[1] or f"{t[2]}>", text)))
    except (OSError, ElementTree.ParseError):
        return None


def judge(name: str, report: Report | None, finished: Finished) -> Verdict:
    """A pass needs both: a report that the case ran without failures, and a good end."""
    if report is None:
        return Verdict(Outcome.FAILED, bad_ending(finished, "before GoogleTest wrote its report"))
    verdict, fault = report.verdict_on(name), report.fault(finished)
    if verdict.outcome.is_bad and verdict is not FILTERED_OUT:
        reason = "\n\n".join([verdict.reason, *report.other_failures])
        return Verdict(Outcome.FAILED, reason, properties=verdict.properties)
    return Verdict(Outcome.FAILED, fault, properties=verdict.properties) if fault else verdict


def bad_ending(finished: Finished, when: str) -> str:
    """An assertion before a crash, or in SetUpTestSuite, is only in the output."""
    ending = f"the program {finished.ending} {when}"
    if printed := finished.log.search(_PRINTED_FAILURE):
        failure = f"{printed[1]}\n{printed[2]}".strip()
        return f"{ending}, after {_one_line(failure)}\n\n{failure}"
    return ending


def _messages(elements: Iterable[Element]) -> list[str]:
    """Each has the file and line on its first line."""
    return ["".join(element.itertext()).strip() for element in elements]


def _reason(failures: list[str]) -> str:
    return "\n\n".join([_one_line(failures[0]), *failures])


def _one_line(message: str) -> str:
    place, _, text = message.partition("\n")
    return f"{Path(place).name}: {' '.join(text.split())}"[:_HEADLINE_LENGTH]


def _cause_of_skip(case: Element) -> str:
    causes = (" ".join(m.partition("\n")[2].split()) for m in _messages(case.iter("skipped")))
    return "; ".join(dict.fromkeys(filter(None, causes))) or UNEXPLAINED_SKIP
