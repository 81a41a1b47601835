"""What every parser of a tool's output shares: its record, its errors, and reading numbers."""

import csv
import json
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from rocmtest.bench.credentials import without_credentials
from rocmtest.config.limits import TOO_DEEP, shallow
from rocmtest.errors import RocmtestError
from rocmtest.history.records import LARGEST_SCORE

_COMPLAINT = re.compile(r"(?i)error|fail|what\(\)|abort|fault|not found|cannot|invalid|exception")

_NANOSECONDS_IN = {
    name: nanoseconds
    for nanoseconds, names in {
        1: "ns nsec nanosecond nanoseconds",
        10**3: "us \N{MICRO SIGN}s \N{GREEK SMALL LETTER MU}s usec microsecond microseconds",
        10**6: "ms msec millisecond milliseconds",
        10**9: "s sec secs second seconds",
        60 * 10**9: "min minute minutes",
        3600 * 10**9: "h hour hours",
    }.items()
    for name in names.split()
}


class ExecutionError(RocmtestError):
    """The tool could not run, or ended without a result."""


class NotApplicable(ExecutionError):
    """The tool declined the case, or was told not to check it."""


class ResultError(RocmtestError):
    """The tool ran, and its result is wrong."""


@dataclass(frozen=True)
class Measurement:
    name: str
    #: None for a run that was checked and not timed.
    score: float | None
    unit: str
    #: "H" when higher is better, "L" when lower is.
    flag: str
    #: For a statistic that the tool made of its repetitions: "mean", "stddev" and so on.
    aggregate: str | None = None
    #: What TheRock's scripts call it, and so what its baselines there are stored under.
    therock_name: str = field(default="", compare=False)

    def score_in(self, unit: str) -> float | None:
        """Converts the score. Returns None if the units differ and are not both units of time."""
        if unit == self.unit:
            return self.score
        own, other = (_NANOSECONDS_IN.get(name.strip().lower()) for name in (self.unit, unit))
        return self.score * own / other if own and other and self.score is not None else None

    def score_like(self, first: "Measurement") -> float:
        """Converts the score to the unit of `first`, since a program may change its unit."""
        if (score := self.score_in(first.unit)) is None:
            raise ExecutionError(f"{self.name} is in {first.unit}, and then in {self.unit}")
        return score


def finite(value: object, what: str) -> float:
    try:
        number = float(str(value))
    except ValueError:
        raise ExecutionError(f"{what} is {str(value)[:60]!r}, which is not a number") from None
    if not math.isfinite(number):
        raise ResultError(f"{what} is {str(value).strip()[:60]}, which is not finite")
    if abs(number) > LARGEST_SCORE:
        raise ResultError(f"wrong result: {what} is {number:g}, above {LARGEST_SCORE:g}")
    return number


def complaint(text: str) -> str:
    """Quotes the lines of a program's output that best say what went wrong."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    if not lines:
        return "it printed nothing"
    if errors := [line for line in lines if _COMPLAINT.search(line[:200])]:
        return "it said: " + " | ".join(map(_quoted, errors[-3:]))
    return f"its last line is: {_quoted(lines[-1])}"


def _quoted(line: str) -> str:
    """Shortens a line only after hiding passwords, which cannot be recognised once they are cut."""
    return without_credentials(line[:10_000])[:200]


def no_result(wanted: str, text: str) -> ExecutionError:
    return ExecutionError(f"no result: the output has no {wanted}; {complaint(text)}")


def cells(line: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], skipinitialspace=True), [])]
    except csv.Error as error:
        raise ExecutionError(f"no result: a line is not CSV ({error})") from error


def fitted(header: list[str], row: list[str], line: str) -> dict[str, str]:
    """Maps columns to cells. A row of the wrong length is refused, since its scores would shift."""
    width = max((place for place, name in enumerate(header, 1) if name), default=0)
    if len(row) < width or any(row[width:]):
        cause = f"a row has {len(row)} cells under a header of {width}"
        raise ExecutionError(f"no result: {cause}: {line.strip()[:200]}")
    return dict(zip(header[:width], row, strict=False))


def csv_rows(text: str, column: str) -> Iterator[dict[str, str]]:
    """Yields the rows under each header that has `column`, and skips messages between them."""
    header: list[str] = []
    for line in text.splitlines():
        if column in line and column in cells(line):
            header = cells(line)
        elif header and len(row := cells(line)) >= len(header):
            yield fitted(header, row, line)
        elif header and len(row) > len(header) // 2:
            raise ExecutionError(f"no result: a row is cut short: {line.strip()[:200]}")


def json_in(text: str, key: str) -> list[dict[str, Any]] | None:
    """Finds JSON anywhere in `text`, and returns its list under `key`, or else None."""
    start = re.search(r'(?m)^[ \t]*(\{)\s*"', text)
    if not start or f'"{key}"' not in text:
        return None
    # C++ streams write these, which are not JSON.
    body = re.sub(r'(?<=": )-?(?:nan|inf)\b', "NaN", text[start.start(1) :])
    try:
        entries = shallow(json.JSONDecoder().raw_decode(body)[0]).get(key)
    except RecursionError:
        raise ExecutionError(f"no result: the JSON cannot be read; {TOO_DEEP}") from None
    except ValueError as error:
        raise ExecutionError(f"no result: the JSON is cut short or damaged ({error})") from error
    if not (isinstance(entries, list) and all(isinstance(entry, dict) for entry in entries)):
        raise ExecutionError(f'no result: "{key}" in the JSON is not a list of results')
    return entries
