"""The table that rocblas-bench and hipblaslt-bench both print: a CSV header, then one row."""

import itertools
import re

from rocmtest.bench.output import (
    Measurement,
    ResultError,
    cells,
    finite,
    fitted,
    no_result,
)

#: The first unit that is printed is used. A function that only moves data has no Gflops.
_UNITS = ("Gflops", "GB/s")
_NUMBER = re.compile(r"^\s*\[\d+\]:?")
#: A complex scalar or a group's sizes, such as (1,0), whose commas the tools do not protect.
_TUPLE = re.compile(r"""["']?(\([^()]*\))["']?""")
#: The columns before the score in which the solutions of one problem differ.
_TUNING = ("splitk", "wgm", "solution_index")


def checked_rows(text: str, tool: str, max_norm_error: float) -> list[dict[str, str]]:
    """Returns a row for each problem, by lower-case column names, since their order varies."""
    scores = [f"{tool}-{unit}".lower() for unit in _UNITS]
    lines = [line for line in text.splitlines() if "," in line or _announces_winner(line)]
    rows: list[dict[str, str]] = []
    settled = 0
    for before, line, after in zip(["", *lines], lines, [*lines[1:], ""], strict=False):
        if not any(score in line.lower() for score in scores):
            continue
        header = cells(_NUMBER.sub("", line).lower())
        if not any(score in header for score in scores):
            continue
        row = _row(header, after, text)
        _check(row, max_norm_error)
        # hipblaslt-bench prints each solution that it tries, and then the fastest again.
        if _announces_winner(before):
            while len(rows) > settled and _problem(rows[-1], tool) == _problem(row, tool):
                rows.pop()
            settled = len(rows) + 1
        rows.append(row)
    if not rows:
        raise no_result(f"{' or '.join(scores)} column", text)
    if _announces_winner(lines[-1]):
        raise no_result('row after "Winner:"', text)
    return rows


def measured(row: dict[str, str], tool: str, name: str) -> Measurement:
    unit = next(unit for unit in _UNITS if f"{tool}-{unit}".lower() in row)
    column = f"{tool}-{unit}"
    return Measurement(name, finite(row[column.lower()], column), unit, "H")


def arguments(row: dict[str, str], tool: str) -> dict[str, str]:
    """Returns the columns before the first score."""
    return dict(itertools.takewhile(lambda item: not item[0].startswith(f"{tool}-"), row.items()))


def _problem(row: dict[str, str], tool: str) -> dict[str, str]:
    return {name: value for name, value in arguments(row, tool).items() if name not in _TUNING}


def _announces_winner(line: str) -> bool:
    return line.strip() == "Winner:"


def _row(header: list[str], line: str, text: str) -> dict[str, str]:
    values = cells(_TUPLE.sub(r'"\1"', line))
    if not any(values[max(place for place, name in enumerate(header) if name) :]):
        raise no_result("whole row under its header", text)
    return fitted(header, values, line)


def _check(row: dict[str, str], max_norm_error: float) -> None:
    for name, value in row.items():
        if name.startswith("norm_error") and abs(error := finite(value, name)) > max_norm_error:
            raise ResultError(f"wrong result: {name} is {error:g}, above {max_norm_error:g}")
    if failed := [name for name in ("atol", "rtol") if row.get(name) == "failed"]:
        raise ResultError(f"wrong result: the check of {' and '.join(failed)} failed")
