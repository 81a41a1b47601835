"""Writes and reads results.json, which holds everything about one run."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from rocmtest.files import (
    damage_named,
    read_versioned,
    write_in_pieces,
)
from rocmtest.model import (
    Attempt,
    Change,
    Check,
    Comparison,
    Ending,
    Excuse,
    Origin,
    Outcome,
    Result,
    Run,
    Trend,
)
from rocmtest.model.scope import Scope
from rocmtest.reports.earlier_formats import ending_of, scope_of
from rocmtest.reports.result_lines import ResultEncoder, encode

_RESULTS_AT_ONCE = 200
RUN_FILE = "results.json"
REPORT_FILES = (RUN_FILE, "junit.xml", "report.html", "timeline.pftrace")
#: This file says that the results.json beside it is only kept as the baseline of a later run.
SUPERSEDED = ".superseded"
#: Earlier formats lack some fields, which then get their defaults or come from `earlier_formats`.
FORMAT = 4


def write_run(path: Path, run: Run) -> None:
    write_in_pieces(path, _pieces(run))
    path.with_name(SUPERSEDED).unlink(missing_ok=True)


def _pieces(run: Run) -> Iterator[str]:
    yield f'{{"format": {FORMAT}'
    for name, value in vars(run).items():
        if name == "retried" and not value:  # Only a merge with reruns has this key.
            continue
        if name != "results":
            yield f", {encode(name)}: {encode(value)}"
            continue
        yield ', "results": ['
        encoder = ResultEncoder()
        for first in range(0, len(value), _RESULTS_AT_ONCE):
            yield ", " if first else ""
            yield ", ".join(map(encoder, value[first : first + _RESULTS_AT_ONCE]))
        yield "]"
    yield "}\n"


def read_run(path: Path) -> Run:
    with damage_named(path, f"is not the {RUN_FILE} of a run"):
        return run_of(read_versioned(path, FORMAT))


def run_of(stored: dict[str, Any]) -> Run:
    stored["results"] = list(map(result_of, stored["results"]))
    stored["retried"] = list(map(result_of, stored.get("retried", ())))
    stored["trends"] = [Trend(**_with_tuples(trend)) for trend in stored["trends"]]
    stored["properties"] = list(map(tuple, stored.get("properties", ())))
    stored["origin"] = Origin(**stored.get("origin", {}))
    if found := stored.get("comparison"):
        changes = tuple(Change(**change) for change in found["changes"])
        stored["comparison"] = Comparison(**found | {"changes": changes})
    if scope := stored.get("scope"):
        stored["scope"] = Scope(**_with_tuples(scope))
    elif "scope" not in stored:
        stored["scope"] = scope_of(stored["system"])
    return Run(**_with_tuples(stored))


def result_of(stored: dict[str, Any]) -> Result:
    stored.pop("format", None)
    stored["outcome"] = Outcome(stored["outcome"])
    stored["attempts"] = list(map(_attempt, stored["attempts"]))
    stored["checks"] = [Check(**c | {"outcome": Outcome(c["outcome"])}) for c in stored["checks"]]
    stored["properties"] = list(map(tuple, stored["properties"]))
    if stored.get("excuse"):
        stored["excuse"] = Excuse(**stored["excuse"])
    result = Result(**_with_tuples(stored))
    if result.outcome.is_bad and "ending" not in stored:
        return replace(result, ending=ending_of(result))
    return result


def _attempt(stored: dict[str, Any]) -> Attempt:
    stored["endings"] = [Ending(**ending) for ending in stored.get("endings", ())]
    return Attempt(**_with_tuples(stored))


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if type(v) is list else v for name, v in stored.items()}
