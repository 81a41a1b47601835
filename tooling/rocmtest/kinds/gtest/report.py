"""Judges one case by GoogleTest's XML report and by how the program ended."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished

_HEADLINE_LENGTH = 300
_PRINTED_FAILURE = r"(?m)^(.+): Failure\n((?:[^\[\n].*\n){0,20})"
#: Time zero, in any time zone.
_NEVER_STARTED = ("1970-01-01", "1969-12-31")


def read_report(path: Path) -> Element | None:
    """None if it is missing or cut short."""
    try:
        # GoogleTest declares UTF-8, but copies whatever bytes a message has.
        text = path.read_text("utf-8", errors="replace")
        return ElementTree.fromstring(text.translate({0xFFFE: "?", 0xFFFF: "?"}))
    except (OSError, ElementTree.ParseError):
        return None


def cases_in(report: Element) -> Iterator[tuple[str, Element]]:
    for suite in report.iter("testsuite"):
        for case in suite.iter("testcase"):
            yield f"{suite.get('name')}.{case.get('name')}", case


def judge(name: str, report: Element | None, finished: Finished) -> Verdict:
    """A pass needs both: a report that the case ran without failures, and exit status 0."""
    if report is None:
        return Verdict(Outcome.FAILED, _bad_ending(finished, "before GoogleTest wrote its report"))
    case = dict(cases_in(report)).get(name, Element("testcase"))
    properties = tuple((p.get("name", ""), p.get("value", "")) for p in case.iter("property"))
    verdict = functools.partial(Verdict, properties=properties)
    # Those of global environments stand outside the case's own element.
    if failures := _messages(report.iter("failure")):
        return verdict(Outcome.FAILED, "\n\n".join([_one_line(failures[0]), *failures]))
    if not finished.ok:
        return verdict(Outcome.FAILED, _bad_ending(finished, "outside the case"))
    if case.get("status") != "run":
        return Verdict(Outcome.FAILED, "the program did not run this case; does it set a filter?")
    # GoogleTest calls a case completed when a global environment skipped it.
    if case.get("result") == "skipped" or case.get("timestamp", "").startswith(_NEVER_STARTED):
        return verdict(Outcome.SKIPPED, _cause_of_skip(case))
    return verdict(Outcome.PASSED)


def _bad_ending(finished: Finished, when: str) -> str:
    """An assertion before a crash, or in SetUpTestSuite, is only in the output."""
    ending = f"the program {finished.ending} {when}"
    if printed := finished.log.search(_PRINTED_FAILURE):
        failure = f"{printed[1]}\n{printed[2]}".strip()
        return f"{ending}, after {_one_line(failure)}\n\n{failure}"
    return ending


def _messages(elements: Iterable[Element]) -> list[str]:
    """Each has the file and line on its first line."""
    return ["".join(element.itertext()).strip() for element in elements]


def _one_line(message: str) -> str:
    place, _, text = message.partition("\n")
    return f"{Path(place).name}: {' '.join(text.split())}"[:_HEADLINE_LENGTH]


def _cause_of_skip(case: Element) -> str:
    causes = (" ".join(m.partition("\n")[2].split()) for m in _messages(case.iter("skipped")))
    fallback = "GTEST_SKIP() with no message, or in a global environment"
    return "; ".join(dict.fromkeys(filter(None, causes))) or fallback
