"""JUnit XML with exactly one test case per test."""

import re
import socket
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from rocmtest.model import Outcome, Result, Run
from rocmtest.reports.summary import local_start

_NOT_ALLOWED_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {
    Outcome.FAILED: "failure",
    Outcome.ERROR: "error",
    Outcome.SKIPPED: "skipped",
    Outcome.XFAILED: "skipped",
    Outcome.QUARANTINED: "skipped",
}


class JUnitFile(NamedTuple):
    """One that the user asked for."""

    path: Path
    name: str = "rocmtest"
    prefix: str = ""


def junit_xml(run: Run, *, name: str = "rocmtest", prefix: str = "") -> bytes:
    # A CI page shows only test cases, so a fault of the whole run must become one.
    results = [*run.results, *(Result(f"run::{f}", Outcome.ERROR, f) for f in run.faults)]
    results += [Result(test, Outcome.SKIPPED, "it never started") for test in run.not_started]
    counts = Counter(_TAGS.get(result.outcome) for result in results)
    root = Element("testsuites", name=name)
    suite = SubElement(
        root,
        "testsuite",
        name=name,
        tests=str(len(results)),
        failures=str(counts["failure"]),
        errors=str(counts["error"]),
        skipped=str(counts["skipped"]),
        time=f"{run.seconds:.3f}",
        timestamp=local_start(run).isoformat(timespec="seconds"),
        hostname=socket.gethostname(),
    )
    facts = {**vars(run.origin), "deselected": run.deselected}
    facts["excused"] = sum(result.is_excused for result in results)
    _add_properties(suite, [(name, str(value)) for name, value in facts.items() if value])
    suite.extend([_test_case(result, prefix) for result in results])
    text = ElementTree.tostring(root, encoding="unicode")
    text = _NOT_ALLOWED_IN_XML.sub(lambda match: ascii(match[0])[1:-1], text)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _test_case(result: Result, prefix: str) -> Element:
    address, bracket, parameters = result.id.partition("[")
    path, *names = address.split("::")
    *owners, name = [path.removesuffix(".py").replace("/", "."), *names]
    case = Element(
        "testcase",
        classname=".".join(filter(None, [prefix, *owners])),
        name=result.title or name + bracket + parameters,
        time=f"{result.seconds:.3f}",
    )
    properties = [*result.properties]
    properties += [(f"check: {c.name}", c.outcome.value) for c in result.checks]
    properties += [("doubt", result.doubt)] if result.doubt else []
    properties += [("gpu", "emulated")] if result.emulated else []
    if result.runs:
        properties += [("runs", str(result.runs)), ("failures", str(result.failures))]
    if excuse := result.excuse:
        properties.append((excuse.kind, f"{excuse.reason} ({excuse.entry})"))
    _add_properties(case, properties)
    if tag := _TAGS.get(result.outcome):
        parts = (result.details or result.message, result.stack, result.repeat)
        is_quarantined = result.outcome is Outcome.QUARANTINED
        why = f"quarantined ({excuse.reason}): " if excuse and is_quarantined else ""
        SubElement(case, tag, message=why + result.message).text = "\n\n".join(filter(None, parts))
    # Maven Surefire's names for earlier attempts, which Jenkins and others understand.
    for message in (attempt.message for attempt in result.attempts[:-1]):
        SubElement(case, "flakyFailure" if result.flaky else "rerunFailure", message=message)
    if result.output:
        SubElement(case, "system-out").text = result.output
    if result.kernel_log:
        SubElement(case, "system-err").text = result.kernel_log
    return case


def _add_properties(owner: Element, properties: list[tuple[str, str]]) -> None:
    if properties:
        holder = SubElement(owner, "properties")
        holder.extend([Element("property", name=key, value=value) for key, value in properties])
