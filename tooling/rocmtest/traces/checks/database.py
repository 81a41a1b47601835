"""Checks a ROCpd database against rule files."""

import sqlite3
import time
from collections.abc import Collection, Iterable
from contextlib import closing
from os import PathLike

from rocmtest.traces.checks.rules import COMPARISONS, DEFAULT_RULES, Query, TableRule, read_rules
from rocmtest.traces.checks.verdict import near, verdict
from rocmtest.traces.errors import BadRequest, TraceError
from rocmtest.traces.files import StrPath
from rocmtest.traces.rocpd import open_rocpd, table_names

__all__ = ["check_rocpd"]

_STEPS_BETWEEN_CLOCK_READS = 100_000


def check_rocpd(
    path: StrPath,
    rules_files: Iterable[StrPath] = (),
    *,
    available_metrics: Collection[str] | None = None,
    timeout: float = 60,
    gpu_category_to_skip: Collection[str] = (),
) -> str:
    """Every rule holds. With no file, kernels and regions must exist and have sane times.

    A query that `requires` a metric is skipped only if `available_metrics` is given and lacks it.
    So is one whose `gpu_category_to_skip` has one of those given here.
    """
    files = [rules_files] if isinstance(rules_files, str | PathLike) else rules_files
    try:
        rules = [rule for file in files for rule in read_rules(file)] or DEFAULT_RULES
    except TraceError as error:
        raise BadRequest(str(error)) from error
    with closing(open_rocpd(path)) as connection:
        deadline = time.monotonic() + timeout
        connection.set_progress_handler(
            lambda: time.monotonic() > deadline, _STEPS_BETWEEN_CLOCK_READS
        )
        checker = _Checker(connection, available_metrics, gpu_category_to_skip, timeout)
        for rule in rules:
            checker.apply(rule)
    verdict(str(path), checker.failures, "")
    return "\n".join(checker.lines)


class _Checker:
    def __init__(
        self,
        connection: sqlite3.Connection,
        metrics: Collection[str] | None,
        categories: Collection[str],
        timeout: float,
    ) -> None:
        self.failures: list[str] = []
        self.lines: list[str] = []
        self._connection = connection
        self._metrics, self._categories = metrics, categories
        self._timeout = timeout
        self._names = table_names(connection)

    def apply(self, rule: TableRule) -> None:
        matches = str.startswith if rule.is_prefix else str.__eq__
        tables = [name for name in self._names if matches(name, rule.name)]
        if not tables:
            wanted = f"a table {'starting with' if rule.is_prefix else 'named'} {rule.name!r}"
            self.failures.append(f"expected {wanted}, found none{near(rule.name, self._names)}")
        for table in tables:
            try:
                self._check_table(rule, table)
            except (sqlite3.Error, UnicodeDecodeError) as error:
                self.failures.append(f"{table}: {self._explain(error)}")

    def _explain(self, error: Exception) -> str:
        timed_out = str(error) == "interrupted"
        return f"not finished within {self._timeout:g} s" if timed_out else str(error)

    def _check_table(self, rule: TableRule, table: str) -> None:
        quoted = table if table.isidentifier() else '"{}"'.format(table.replace('"', '""'))
        cursor = self._connection.execute(f"SELECT * FROM {quoted} LIMIT 0")
        columns = [column[0].lower() for column in cursor.description]
        for column in rule.columns:
            if column.lower() not in columns:
                found = f"found {', '.join(columns)}{near(column, columns)}"
                self.failures.append(f"{table}: expected a column {column!r}, {found}")
        (rows,) = self._connection.execute(f"SELECT COUNT(*) FROM {quoted}").fetchone()
        self.lines.append(f"{table}: {rows} rows")
        if rows < rule.min_rows:
            self.failures.append(f"{table}: expected at least {rule.min_rows} rows, found {rows}")
        for query in rule.queries:
            self._check_query(query, table, query.sql.replace("{table_name}", quoted))

    def _check_query(self, query: Query, table: str, sql: str) -> None:
        label = f"{table}: {query.description or sql}"
        if query.requires and self._metrics is not None and query.requires not in self._metrics:
            self.lines.append(f"{label}: skipped, the metric {query.requires} is not available")
            return
        if exempt := query.not_on.intersection(self._categories):
            self.lines.append(f"{label}: skipped on a GPU that is {min(exempt)}")
            return
        try:
            value = self._value(sql)
            # No row or NULL is no figure, so it cannot pass even as "not equal".
            holds = value is not None and COMPARISONS[query.comparison](value, query.expected)
        except (sqlite3.Error, sqlite3.Warning, TypeError, ValueError) as error:
            self.failures.append(f"{label}: {self._explain(error)}, in: {sql}")
            return
        self.lines.append(f"{label}: {value!r}")
        if not holds:
            wanted = f"{query.comparison.replace('_', ' ')} {query.expected!r}"
            found = "no value" if value is None else repr(value)
            note = f" ({query.error_message})" if query.error_message else ""
            self.failures.append(f"{label}: expected {wanted}, found {found}{note}")

    def _value(self, sql: str) -> object:
        cursor = self._connection.execute(sql)
        if (row := cursor.fetchone()) is None:
            return None
        columns = [column[0].lower() for column in cursor.description]
        return row[columns.index("count") if "count" in columns else 0]
