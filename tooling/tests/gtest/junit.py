"""Runs rocmtest, and reads each test's outcome back from its JUnit file."""

from xml.etree import ElementTree

from support import rocmtest


def cases_of(folder, *arguments, start=rocmtest, **options):
    report = folder / "junit.xml"
    start("run", f"--junitxml={report}", *arguments, cwd=folder, **options)
    return {case.get("name"): case for case in ElementTree.parse(report).iter("testcase")}


def outcome(case):
    tags = [child.tag for child in case if child.tag in ("failure", "error", "skipped")]
    return tags[0] if tags else "passed"


def message(case):
    return case.find(outcome(case)).get("message")
