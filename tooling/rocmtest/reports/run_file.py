"""results.json: everything about one run."""

import json
from pathlib import Path
from typing import Any

from rocmtest.files import StoredFileError, read_versioned, write_if_changed
from rocmtest.model import Attempt, Check, Outcome, Result, Run, Trend

RUN_FILE = "results.json"
REPORT_FILES = (RUN_FILE, "junit.xml", "report.html", "timeline.pftrace")
_FORMAT = 1


def write_run(path: Path, run: Run) -> None:
    # Not dataclasses.asdict, nor indented: each is several times slower on a large run.
    write_if_changed(path, json.dumps({"format": _FORMAT, **vars(run)}, default=vars) + "\n")


def read_run(path: Path) -> Run:
    stored = read_versioned(path, _FORMAT)
    try:
        stored["results"] = [_result(result) for result in stored["results"]]
        stored["trends"] = [_record(Trend, trend) for trend in stored["trends"]]
        run: Run = _record(Run, stored)
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise StoredFileError(f"{path} is not the {RUN_FILE} of a run: {error!r}") from error
    return run


def _result(stored: dict[str, Any]) -> Any:
    stored["attempts"] = [_record(Attempt, attempt) for attempt in stored["attempts"]]
    stored["checks"] = [_record(Check, check) for check in stored["checks"]]
    stored["properties"] = list(map(tuple, stored["properties"]))
    return _record(Result, stored)


def _record(kind: type, stored: dict[str, Any]) -> Any:
    if "outcome" in stored:
        stored["outcome"] = Outcome(stored["outcome"])
    return kind(**{k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()})
