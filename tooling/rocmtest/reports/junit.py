"""Writes JUnit XML with one test case for each test, following Jenkins' junit-10.xsd.

It is written as text, case by case, since a run may have a million.
"""

import itertools
import re
import socket
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from rocmtest.model import Outcome, Result, Run, split_pinned
from rocmtest.reports.summary import local_start

#: The history reads this message back from stored files.
NEVER_STARTED = "it never started"
_NOT_ALLOWED_IN_XML = "\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff"
_ODD_IN_TEXT = re.compile(f"[&<>{_NOT_ALLOWED_IN_XML}]")
_ODD_IN_A_VALUE = re.compile(f'[&<>"\t\n\r{_NOT_ALLOWED_IN_XML}]')
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
_ENTITIES |= {each: f"&#{ord(each)};" for each in "\t\n\r"}
#: When tests share a name, the ids of all but the first end with such a number.
_NUMBERS = re.compile(r"(?: \(\d+\))*$")
_TAGS = {
    Outcome.FAILED: "failure",
    Outcome.ERROR: "error",
    Outcome.SKIPPED: "skipped",
    Outcome.XFAILED: "skipped",
    Outcome.QUARANTINED: "skipped",
}


class JUnitFile(NamedTuple):
    """A JUnit file that the user asked for."""

    path: Path
    name: str = "rocmtest"
    prefix: str = ""


def junit_xml(run: Run, *, name: str = "rocmtest", prefix: str = "") -> bytes:
    return "".join(junit_lines(run, name=name, prefix=prefix)).encode()


def junit_lines(run: Run, *, name: str = "rocmtest", prefix: str = "") -> Iterator[str]:
    # A CI page shows only test cases, so a fault of the whole run must become one.
    faults = [Result("run::fault", Outcome.ERROR, fault, title=fault) for fault in run.faults]
    unstarted = (Result(test, Outcome.SKIPPED, NEVER_STARTED) for test in run.not_started)
    others = [result for result in run.results if result.outcome is not Outcome.PASSED]
    counts = Counter(_TAGS.get(result.outcome) for result in others)
    suite = {
        "name": name,
        "tests": len(run.results) + len(faults) + len(run.not_started),
        "failures": counts["failure"],
        "errors": counts["error"] + len(faults),
        "skipped": counts["skipped"] + len(run.not_started),
        "time": f"{run.seconds:.3f}",
        "timestamp": local_start(run).isoformat(timespec="seconds"),
        "hostname": socket.gethostname(),
    }
    facts = {**vars(run.origin), "deselected": run.deselected}
    facts["excused"] = sum(result.is_excused for result in others)
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites name="{_value(name)}">\n'
    attributes = " ".join(f'{key}="{_value(str(value))}"' for key, value in suite.items())
    yield f"<testsuite {attributes}>"
    ours = ((key, str(value)) for key, value in facts.items() if value)
    yield _properties([*run.properties, *ours]) + "\n"
    yield from _test_cases(itertools.chain(run.results, faults, unstarted), prefix)
    yield "</testsuite>\n</testsuites>\n"


def _test_cases(results: Iterable[Result], prefix: str) -> Iterator[str]:
    #: Many tests share a class and labels, so each of those is escaped only once.
    classes: dict[str, str] = {}
    groups: dict[tuple[str, ...], str] = {(): ""}
    for result in results:
        address, bracket, parameters = result.id.partition("[")
        owner, _, name = address.rpartition("::")
        if not owner:
            name = _dotted(name)
        if (classname := classes.get(owner)) is None:
            path, *names = owner.split("::")
            owners = filter(None, [prefix, _dotted(path), *names])
            classname = classes[owner] = _value(".".join(owners))
        if (group := groups.get(result.labels)) is None:
            group = groups[result.labels] = f' group="{_value(";".join(result.labels))}"'
        name = _own_title(result) if result.title else name + bracket + parameters
        start = f'<testcase classname="{classname}" name="{_value(name)}"{group}'
        start += f' time="{result.seconds:.3f}"'
        inside = _inside(result)
        yield f"{start}>{inside}</testcase>\n" if inside else f"{start}/>\n"


def _dotted(path: str) -> str:
    return path.removesuffix(".py").replace("/", ".")


def _own_title(result: Result) -> str:
    """Keeps the number from the id, because GitLab shows only one case of each name."""
    (test, _), (title, _) = split_pinned(result.id), split_pinned(result.title)
    if not test.endswith(")"):
        return result.title
    in_id, in_title = (next(_NUMBERS.finditer(text))[0] for text in (test, title))
    return title + in_id.removeprefix(in_title) + result.title.removeprefix(title)


def _inside(result: Result) -> str:
    parts = [_properties(result.properties)] if result.properties else []
    if result.outcome is not Outcome.PASSED and (tag := _TAGS.get(result.outcome)):
        texts = filter(None, (result.details or result.message, result.stack, result.repeat))
        excuse = result.excuse if result.outcome is Outcome.QUARANTINED else None
        message = f"quarantined ({excuse.reason}): {result.message}" if excuse else result.message
        text = _text("\n\n".join(texts))
        parts.append(f'<{tag} message="{_value(message)}">{text}</{tag}>')
    if len(result.attempts) > 1:
        # These are Maven Surefire's names for earlier attempts.
        tag = "flakyFailure" if result.flaky else "rerunFailure"
        earlier = (_value(attempt.message) for attempt in result.attempts[:-1])
        parts += (f'<{tag} message="{message}" type="failure"/>' for message in earlier)
    if output := _with_facts(result):
        parts.append(f"<system-out>{_text(output)}</system-out>")
    if result.kernel_log:
        parts.append(f"<system-err>{_text(result.kernel_log)}</system-err>")
    return "".join(parts)


def _with_facts(result: Result) -> str:
    """Returns the output plus a line for each of rocmtest's facts.

    They cannot be properties, because the schema allows none in a test case.
    """
    facts = [f"check: {c.name}: {c.outcome.value}" for c in result.checks] if result.checks else []
    if result.labels:
        facts.append(f"cmake_labels: {';'.join(result.labels)}")
    if result.doubt:
        facts.append(f"doubt: {result.doubt}")
    if result.emulated:
        facts.append("gpu: emulated")
    if result.runs:
        facts += [f"runs: {result.runs}", f"failures: {result.failures}"]
    if excuse := result.excuse:
        facts.append(f"{excuse.kind}: {excuse.reason} ({excuse.entry})")
    if facts and result.output:
        facts.insert(0, result.output.removesuffix("\n"))
    return "\n".join(facts) if facts else result.output


def _properties(pairs: Iterable[tuple[str, str]]) -> str:
    each = "".join(f'<property name="{_value(k)}" value="{_value(v)}"/>' for k, v in pairs)
    return each and f"<properties>{each}</properties>"


def _text(text: str) -> str:
    return _ODD_IN_TEXT.sub(_escaped, text)


def _value(text: str) -> str:
    return _ODD_IN_A_VALUE.sub(_escaped, text)


def _escaped(found: re.Match[str]) -> str:
    return _ENTITIES.get(found[0]) or ascii(found[0])[1:-1]
