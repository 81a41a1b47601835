"""Converts a JUnit file of CTest, GoogleTest, Catch2, pytest or Surefire into a night."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from rocmtest.files import StoredFileError, check_size
from rocmtest.history.nights import night
from rocmtest.history.nights.from_run import (
    KEY_PROPERTY,
    WHOLE_RUN,
    junit_key,
    name_of,
    unexpected_pass,
)
from rocmtest.history.nights.night import Cell, Night, Place, columns, digest, put
from rocmtest.model import Origin, first_line
from rocmtest.model.excusing import XPASS, only_cases_passed
from rocmtest.model.unfinished import says_unfinished
from rocmtest.reports.junit import NEVER_STARTED

_LARGEST_MIB = 512
_ROOTS = ("testsuites", "testsuite")
_NOT_RUN = {"notrun", "disabled", "skipped", "suppressed"}
#: In rocmtest's own JUnit file, the faults of the whole run are cases of this class.
_FAULTS = "run"
#: rocmtest marks an expected failure with such a line. Earlier releases used a property.
_XFAIL_NOTE = re.compile(r"(?m)^xfail: ")
#: The details of a whole program have such a paragraph if some of its cases were excused.
_KNOWN_CASES = "\n\nknown to fail: "


class NotJUnit(StoredFileError):
    """A file is XML of another kind."""


def read_junit(path: Path, place: Place, given: Origin, when: float | None = None) -> Night:
    """Reads a JUnit file. `given` and `when` override it, since it seldom says what was tested."""
    check_size(path, _LARGEST_MIB)
    data = path.read_bytes()
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise StoredFileError(f"{path} cannot be read as XML: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    if root.tag not in _ROOTS:
        raise NotJUnit(f"{path} is not a JUnit file: it starts with <{root.tag[:80]}>")
    cells: dict[str, Cell] = {}
    for name, case in _cases(root, path):
        put(cells, name, _cell(case, path))
    suites = [each for each in root.iter() if each.tag in _ROOTS]
    own = (each for suite in suites for each in suite.iterfind("properties/property"))
    facts = {each.get("name"): each.get("value", "") for each in own}
    origin = Origin(**{name: value or facts.get(name, "") for name, value in vars(given).items()})
    stamps = [stamp for suite in suites if (stamp := suite.get("timestamp", "").strip())]
    starts = [_start(stamp, path) for stamp in stamps] if when is None else [when]
    started = min(starts, default=path.stat().st_mtime)
    # Without a timestamp, two nights may well give the same file.
    alias = digest(hashlib.sha256(data).hexdigest(), stamps or (origin.commit, when))
    is_bare = place == Place() and not given.commit and when is None
    key = alias if is_bare else digest(alias, place, given.commit, when)
    made = Night(key, alias, place, started, origin, *columns(cells))
    if root.get("name") == "rocmtest" and stamps:
        key = junit_key(_start(stamps[0], path), _seconds(suites[-1], path))
        left_out = facts.get("deselected", "")
        return replace(
            made, key=key, alias=key, deselected=int(left_out[:9]) if left_out.isdecimal() else 0
        )
    own_key = facts.get(KEY_PROPERTY) if root.tag == "testsuite" else None
    return replace(made, key=own_key, alias=own_key) if own_key else made


def _cases(root: Element, path: Path) -> Iterator[tuple[str, Element]]:
    is_ours = root.get("name") == "rocmtest"
    for suite in (each for each in root.iter() if each.tag in _ROOTS):
        has_ids = is_ours or suite.get("name") == "pytest" or root.get("name") == "pytest tests"
        for case in suite.iterfind("testcase"):
            owner, name = case.get("classname", ""), case.get("name", "")
            if not name:
                raise StoredFileError(f"{path} has a <testcase> without a name")
            if (is_ours and owner == _FAULTS) or owner == WHOLE_RUN:
                continue
            if has_ids:
                yield name_of(_pytests_id(owner, name)), case
            else:
                yield name if owner in ("", name) else f"{owner}.{name}", case


def _pytests_id(owner: str, name: str) -> str:
    """Rebuilds an id from pytest's class name, which joins folders, module and classes by dots."""
    if not owner:  # The module itself was skipped, or could not be collected.
        return f"{name.replace('.', '/')}.py"
    parts = owner.split(".")
    modules = [at for at, part in enumerate(parts) if re.match(r"test_|.*_test$", part)]
    if not (modules and re.fullmatch("test_(gtest|catch2|ctest|hit)", parts[modules[0]])):
        modules = [at for at, part in enumerate(parts) if not part[:1].isupper()][-1:]
    end = modules[0] + 1 if modules else 1
    return "::".join([f"{'/'.join(parts[:end])}.py", *parts[end:], name])


def _cell(case: Element, path: Path) -> Cell:
    seconds, inside = _seconds(case, path), {child.tag: child for child in reversed(case)}

    def said(*tags: str) -> str:
        found = next((inside[tag] for tag in tags if tag in inside), Element(""))
        return first_line(found.get("message") or found.text or "")

    message = said("failure", "error", "skipped")
    if message == NEVER_STARTED or says_unfinished(message):
        return Cell(night.NO_RESULT)
    if "failure" in inside and "error" not in inside:
        # CTest's form has the cause in the text, and only a status as the message.
        details = inside["failure"].text or ""
        causes = message, first_line(details)
        has_mended_cases = any(map(only_cases_passed, causes))
        if has_mended_cases and _KNOWN_CASES in details:
            return Cell(night.XFAILED, seconds, causes[1])
        if has_mended_cases or any(cause.partition(" ")[0] == XPASS for cause in causes):
            earlier = [each.get("message", "") for each in case.iterfind("rerunFailure")]
            return unexpected_pass(seconds, earlier)
    if "failure" in inside or case.get("status") == "fail":
        return Cell(night.FAILED, seconds, message)
    # CTest fails a test that it could not start, and yet writes it as skipped.
    is_unstarted = case.get("status") == "notrun" and message and not message.startswith("SKIP_")
    if "error" in inside or is_unstarted:
        return Cell(night.ERROR, seconds, message)
    if "skipped" in inside or _NOT_RUN & {case.get("status"), case.get("result")}:
        marks = {each.get("name") for each in case.iterfind("properties/property")}
        is_ours = "xfail" in marks or _XFAIL_NOTE.search(case.findtext("system-out", ""))
        if is_ours or inside.get("skipped", case).get("type") == "pytest.xfail":
            return Cell(night.XFAILED, seconds, message)
        is_quarantined = message.startswith("quarantined (")
        return Cell(night.QUARANTINED if is_quarantined else night.SKIPPED, seconds, message)
    if "flakyFailure" in inside or "flakyError" in inside:
        return Cell(night.PASSED_ON_RERUN, seconds, said("flakyFailure", "flakyError"))
    return Cell(night.PASSED, seconds)


def _seconds(element: Element, path: Path) -> float:
    text = element.get("time", "").strip() or "0"
    try:
        # Surefire writes 1,234.5. A comma alone may be a decimal one, so that is refused.
        return float(text.replace(",", "") if re.fullmatch(r"\d+(,\d{3})+\.\d+", text) else text)
    except ValueError:
        raise StoredFileError(
            f"{path}: the time of {element.get('name')} is {text[:80]!r}; it must be in seconds, "
            "such as 1234.5"
        ) from None


def _start(stamp: str, path: Path) -> float:
    try:
        return moment(stamp)
    except ValueError as error:
        raise StoredFileError(f"{path}: its timestamp {error}; --started overrules it") from None


def moment(text: str) -> float:
    """Parses an ISO 8601 time. A time without a zone is local."""
    # Python 3.10 reads no Z, and only some numbers of decimals.
    plain = re.sub(r"[.,](\d+)", lambda part: f".{part[1][:6]:0<6}", re.sub("Z$", "+00:00", text))
    try:
        if 0 <= (seconds := datetime.fromisoformat(plain).timestamp()) < night.LATEST_START:
            return seconds
    except (ValueError, OverflowError, OSError):
        pass
    raise ValueError(f"{text[:80]!r} is not a time such as 2027-01-31T02:00:00")
