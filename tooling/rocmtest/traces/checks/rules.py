"""Reads the rule files that describe what a ROCpd database must hold."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from rocmtest.config.fields import Field, FieldError
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, load_json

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
_QUERY_KEYS = (
    *("query", "expected_result", "expected_result_max", "comparison"),
    *("description", "error_message", "requires", "gpu_category_to_skip"),
)
# To give these their default for a null could weaken a check.
_NEVER_NULL = ("required_columns", "min_rows", "validation_queries", "comparison")


@dataclass(frozen=True)
class Query:
    sql: str
    expected: Any
    comparison: str = "equals"
    description: str = ""
    error_message: str = ""
    requires: str | None = None
    #: The categories of GPU on which it does not hold.
    not_on: frozenset[str] = frozenset()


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
    document = Field(load_json(path), f"{path}: not valid ROCpd rules")
    try:
        tables = document["required_tables"].typed(list, described="a list")
        if tables.value == []:
            tables.refuse("is empty, so nothing would be checked")
        return [_table_rule(entry) for entry in tables.required()]
    except FieldError as error:
        raise TraceError(str(error)) from None


def _check_keys(entry: Field, known: tuple[str, ...]) -> None:
    """Unknown keys are notes, but a misspelt one would switch its check off."""
    for name in entry.well_spelt(known).names():
        if name in known and name in _NEVER_NULL and not entry[name]:
            entry[name].refuse("is null; give it a value or leave it out")


def _table_rule(entry: Field) -> TableRule:
    _check_keys(entry, _TABLE_KEYS)
    is_prefix = "name_prefix" in entry.names()
    if ("name" in entry.names()) == is_prefix:
        entry.refuse("needs either name or name_prefix")
    min_rows = entry["min_rows"]
    if isinstance(min_rows.value, str) and not min_rows.value.strip().isdecimal():
        min_rows.refuse("must be a whole number")
    return TableRule(
        entry["name_prefix" if is_prefix else "name"].text(),
        is_prefix,
        tuple(each.text() for each in entry["required_columns"].typed(list, described="a list")),
        min_rows.whole(1),
        tuple(map(_query, entry["validation_queries"].typed(list, described="a list"))),
    )


def _query(entry: Field) -> Query:
    _check_keys(entry, _QUERY_KEYS)
    comparison, expected = entry["comparison"].text("equals"), entry["expected_result"]
    # Not Field.choice, which would take any case.
    if comparison not in COMPARISONS:
        entry["comparison"].refuse(f"{comparison!r} is none of {', '.join(COMPARISONS)}")
    # Null is a value here: with not_equals, any result passes.
    if "expected_result" not in entry.names():
        expected.refuse("is missing")
    high = entry["expected_result_max"]
    value = [expected.number(), high.number()] if high else expected.value
    if (isinstance(value, list) and len(value) == 2) != (comparison == "between_inclusive"):
        expected.refuse(
            "must be [low, high] for between_inclusive, and only for it; "
            "expected_result_max may give the high one"
        )
    return Query(
        entry["query"].text(),
        value,
        comparison,
        entry["description"].text(""),
        entry["error_message"].text(""),
        entry["requires"].text() if entry["requires"].value else None,
        frozenset(each.text() for each in entry["gpu_category_to_skip"]),
    )
