"""results.json, which holds everything about one run, and a result as a line of JSON."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rocmtest.files import (
    damage_named,
    read_versioned,
    write_if_changed,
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

RUN_FILE = "results.json"
REPORT_FILES = (RUN_FILE, "junit.xml", "report.html", "timeline.pftrace")
#: This file says that the results.json beside it is only kept as the baseline of a later run.
SUPERSEDED = ".superseded"
#: Earlier formats lack fields that have defaults in the model.
FORMAT = 4
# Not dataclasses.asdict, nor indented: each is several times slower on a large run.
encode = json.JSONEncoder(default=vars, check_circular=False).encode


def write_run(path: Path, run: Run) -> None:
    write_if_changed(path, encode({"format": FORMAT, **vars(run)}) + "\n")
    path.with_name(SUPERSEDED).unlink(missing_ok=True)


def read_run(path: Path) -> Run:
    with damage_named(path, f"is not the {RUN_FILE} of a run"):
        return run_of(read_versioned(path, FORMAT))


def run_of(stored: dict[str, Any]) -> Run:
    stored["results"] = list(map(result_of, stored["results"]))
    stored["trends"] = [Trend(**_with_tuples(trend)) for trend in stored["trends"]]
    stored["origin"] = Origin(**stored.get("origin", {}))
    if found := stored.get("comparison"):
        changes = tuple(Change(**change) for change in found["changes"])
        stored["comparison"] = Comparison(**found | {"changes": changes})
    if scope := stored.get("scope"):
        stored["scope"] = Scope(**_with_tuples(scope))
    return Run(**_with_tuples(stored))


def line_of(result: Result) -> str:
    return encode({"format": FORMAT, **vars(result)}) + "\n"


def result_in(line: str | bytes) -> Result:
    return result_of(json.loads(line))


def result_of(stored: dict[str, Any]) -> Result:
    stored.pop("format", None)
    stored["outcome"] = Outcome(stored["outcome"])
    stored["attempts"] = list(map(_attempt, stored["attempts"]))
    stored["checks"] = [Check(**c | {"outcome": Outcome(c["outcome"])}) for c in stored["checks"]]
    stored["properties"] = list(map(tuple, stored["properties"]))
    if stored.get("excuse"):
        stored["excuse"] = Excuse(**stored["excuse"])
    return Result(**_with_tuples(stored))


def _attempt(stored: dict[str, Any]) -> Attempt:
    stored["endings"] = [Ending(**ending) for ending in stored.get("endings", ())]
    return Attempt(**_with_tuples(stored))


def _with_tuples(stored: Mapping[str, Any]) -> dict[str, Any]:
    return {name: tuple(v) if type(v) is list else v for name, v in stored.items()}
