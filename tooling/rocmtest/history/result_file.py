"""Writes TheRock's JSON result file for each tool or functional suite in a run."""

import itertools
import platform
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from rocmtest.files import write_versioned
from rocmtest.history.records import WORDS, Record, Scorecard, worst_first
from rocmtest.model import Outcome

#: Format 1 has no `origin` or `complete`.
_FORMAT = 2


def stamp(seconds: float) -> str:
    return time.strftime("%Y%m%d_%H%M%S", time.localtime(seconds))


def config_of(record: Record) -> dict[str, Any]:
    """Returns the `test_config` of a record."""
    series = record.series
    return {
        "test_name": series.test,
        "sub_test_name": series.subtest,
        "python_version": platform.python_version(),
        "environment_dependencies": [],
        **_extras(record),
    }


def _extras(record: Record) -> dict[str, Any]:
    series = record.series
    extras = {"kind": record.kind, "verdict": record.word, "reason": record.reason}
    extras |= {"case": series.case, "hardware": series.hardware}
    if record.kind != "benchmark":
        return {**record.extras, **extras}
    scores = {"score": record.score, "unit": series.unit, "flag": series.flag}
    judged = {"samples": list(record.samples), "lkg_score": record.lkg, "diff_pct": record.change}
    return {"batch_size": 0, "ngpu": 1, **record.extras, **scores, **judged, **extras}


def write_result_files(
    folder: Path,
    run: Scorecard,
    machine: Mapping[str, Any],
    families: str,
    paths: dict[tuple[str, str], Path],
) -> None:
    """Writes the run's files, and notes them in `paths` so that a later call replaces them.

    `machine` is an inventory's report.
    """
    groups: dict[tuple[str, str], list[Record]] = {}
    for record in run.records:
        groups.setdefault((record.series.test, record.kind), []).append(record)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".results.lock"):
        for suite, records in groups.items():
            # A number tells apart the files of runs that started in the same second.
            endings = itertools.chain([""], (f"_{number}" for number in itertools.count(2)))
            names = (folder / f"results_{stamp(run.started)}{ending}.json" for ending in endings)
            path = paths.get(suite) or next(path for path in names if not path.exists())
            write_versioned(path, _FORMAT, _document(run, records, machine, families))
            paths[suite] = path


def _document(
    run: Scorecard, records: Sequence[Record], machine: Mapping[str, Any], families: str
) -> dict[str, Any]:
    test, kind = records[0].series.test, records[0].kind
    count = Counter(record.status for record in records)
    totals = {
        "total": len(records),
        "passed": count[Outcome.PASSED],
        "failed": count[Outcome.FAILED],
    }
    metadata = {"artifact_run_id": run.artifact_run_id, "amdgpu_families": families}
    counted: dict[str, Any]
    if kind == "benchmark":
        totals["unknown"] = count[Outcome.UNKNOWN]
        counted = {"benchmark_name": test, **{f"{k}_subtests": n for k, n in totals.items()}}
    else:
        totals |= {"error": count[Outcome.ERROR], "skipped": count[Outcome.SKIPPED]}
        counted = {f"{k}_tests": n for k, n in totals.items()}
    # For readers that know only of `test_status`, a run that lost tests must not look good.
    statuses = [*count, *([] if run.complete else [Outcome.ERROR])]
    return {
        "run_id": run.id,
        "origin": vars(run.origin),
        "complete": run.complete,
        "execution_time": stamp(run.started),
        "test_name": f"{test}_{kind}",
        "test_status": WORDS[min(statuses, key=worst_first)],
        "total_tests": len(records),
        "passed": count[Outcome.PASSED],
        "failed": count[Outcome.FAILED] + count[Outcome.ERROR],
        **machine,
        "test_results": [
            {
                "test_name": test,
                "subtest": record.series.subtest,
                "status": record.word,
                **_extras(record),
                "test_config": config_of(record),
            }
            for record in records
        ],
        "test_metadata": {**metadata, "test_name": test, **counted},
    }
