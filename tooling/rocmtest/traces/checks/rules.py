"""Reads the rule files that describe what a ROCpd database must hold."""

import difflib
import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rocmtest.traces.files import StrPath, load_json, shaped_as

__all__ = ["COMPARISONS", "DEFAULT_RULES", "Query", "TableRule", "read_rules"]

COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "equals": operator.eq,
    "not_equals": operator.ne,
    "greater_than": operator.gt,
    "less_than": operator.lt,
    "greater_than_or_equal": operator.ge,
    "less_than_or_equal": operator.le,
    "between_inclusive": lambda value, bounds: bounds[0] <= value <= bounds[1],
}
_TABLE_KEYS = ("name", "name_prefix", "required_columns", "min_rows", "validation_queries")
_QUERY_KEYS = ("query", "expected_result", "comparison", "description", "error_message", "requires")


@dataclass(frozen=True)
class Query:
    sql: str
    expected: Any
    comparison: str = "equals"
    description: str = ""
    error_message: str = ""
    requires: str | None = None


@dataclass(frozen=True)
class TableRule:
    name: str
    is_prefix: bool = False
    columns: tuple[str, ...] = ()
    min_rows: int = 1
    queries: tuple[Query, ...] = ()


def _never(condition: str, description: str) -> Query:
    return Query(f"SELECT COUNT(*) FROM {{table_name}} WHERE {condition}", 0, "equals", description)


DEFAULT_RULES = (
    TableRule(
        "kernels",
        columns=("name", "start", "end"),
        queries=(
            _never("name IS NULL", "kernels without a name"),
            _never('"end" <= start', "kernels of zero length or less"),
        ),
    ),
    TableRule(
        "regions",
        columns=("name", "start", "end"),
        queries=(
            _never("start = 0", "regions that start at zero"),
            _never('"end" < start', "regions that end before they start"),
        ),
    ),
)


def read_rules(path: StrPath) -> list[TableRule]:
    document = load_json(path)
    with shaped_as(path, "ROCpd rules"):
        rules = [_table_rule(entry) for entry in document["required_tables"]]
        if not rules:
            raise ValueError("required_tables is empty, so nothing would be checked")
        return rules


def _refuse_misspelt(entry: Any, known: tuple[str, ...]) -> None:
    """Unknown keys are notes, but a misspelt one would switch its check off."""
    absent = [key for key in known if key not in entry]
    for key in entry.keys() - set(known):
        if meant := difflib.get_close_matches(key.lower(), absent, 1, cutoff=0.85):
            raise ValueError(f"{key!r} looks like a misspelling of {meant[0]!r}")


def _table_rule(entry: Any) -> TableRule:
    _refuse_misspelt(entry, _TABLE_KEYS)
    if ("name" in entry) == ("name_prefix" in entry):
        raise ValueError("each table needs either name or name_prefix")
    columns = entry.get("required_columns", [])
    if not isinstance(columns, list):
        raise ValueError(f"required_columns is {columns!r}, not a list")
    return TableRule(
        str(entry.get("name", entry.get("name_prefix"))),
        "name_prefix" in entry,
        tuple(map(str, columns)),
        int(entry.get("min_rows", 1)),
        tuple(map(_query, entry.get("validation_queries", ()))),
    )


def _query(entry: Any) -> Query:
    _refuse_misspelt(entry, _QUERY_KEYS)
    comparison, expected = entry.get("comparison", "equals"), entry["expected_result"]
    if comparison not in COMPARISONS:
        raise ValueError(f"the comparison {comparison!r} is none of {', '.join(COMPARISONS)}")
    is_range = isinstance(expected, list) and len(expected) == 2
    if is_range != (comparison == "between_inclusive"):
        raise ValueError("between_inclusive, and only it, takes [low, high] as expected_result")
    texts = (str(entry.get(key, "")) for key in ("description", "error_message"))
    requires = str(entry["requires"]) if entry.get("requires") else None
    return Query(str(entry["query"]), expected, comparison, next(texts), next(texts), requires)
