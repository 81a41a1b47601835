"""`rocmtest bench`."""

import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import click

from rocmtest.bench.adapters.parsers import parsers
from rocmtest.bench.change import CannotTell, judge_change
from rocmtest.bench.config import URL_FORM, Config, load_config, server_url
from rocmtest.bench.tables import number
from rocmtest.cli import _bench_ab
from rocmtest.cli._paths import TypedPath
from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.history.entries import Entry
from rocmtest.history.records import (
    SHORT_COMMIT,
    WORDS,
    Scorecard,
    origin_words,
    percent_better,
    software_changes,
)
from rocmtest.history.store import NoSuchRun, NothingToAccept, open_history
from rocmtest.model import Outcome, Verdict
from rocmtest.process import strip_colour
from rocmtest.tables import aligned
from rocmtest.text import readable
from rocmtest.workspace.project import Project

_LARGEST_OUTPUT = 64 << 20


def _load(_context: click.Context, _option: click.Parameter, path: Path | None) -> Config:
    config = load_config(Settings.read(), path, Project.shipped() or Project.around(Path.cwd()))
    for remark in config.remarks:
        click.echo(readable(remark), err=True)
    return config


config_option: Callable[[Callable[..., None]], Callable[..., None]] = click.option(
    "--config",
    "--extended-config",
    type=TypedPath(),
    callback=_load,
    help="Read this config.yml, or the one in this folder. [default: "
    "$ROCMTEST_EXTENDED_CONFIG or ./config.yml]",
)
_as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


@click.group("bench")
def command() -> None:
    """Compare builds, and work with the scores of benchmarks."""


command.add_command(_bench_ab.command)


@command.command()
@click.argument("tool", type=click.Choice(list(parsers(0)), case_sensitive=False))
@click.argument("file", type=click.File("rb"))
@click.option(
    "--max-norm-error",
    type=click.FloatRange(min=0),
    help="Count a result as wrong if its norm_error is larger. [default: from config.yml, or 0.01]",
)
@config_option
def parse(tool: str, file: IO[bytes], max_norm_error: float | None, config: Config) -> None:
    """Print the scores in a tool's output as JSON. FILE may be - for standard input."""
    if len(data := file.read(_LARGEST_OUTPUT + 1)) > _LARGEST_OUTPUT:
        raise RocmtestError(f"{file.name} is over {_LARGEST_OUTPUT >> 20} MiB")
    text = "\n".join(strip_colour(data.decode("utf-8-sig", "replace")).splitlines())
    found = parsers(config.max_norm_error if max_norm_error is None else max_norm_error)[tool](text)
    names = ("name", "score", "unit", "flag", "aggregate")
    records = [{k: vars(m)[k] for k in names if m.aggregate or k != "aggregate"} for m in found]
    click.echo(json.dumps(records, indent=2))


@command.command()
@click.argument("patterns", nargs=-1, metavar="[NAME]...")
@click.option(
    "--last",
    type=click.IntRange(1, 10**9),
    default=20,
    help="List this many runs, or scores of each benchmark. [default: 20]",
)
@_as_json
@config_option
def history(patterns: Sequence[str], last: int, as_json: bool, config: Config) -> None:
    """List the runs, or the scores of the benchmarks that match a NAME such as 'hip/copy*'."""
    rows: list[dict[str, Any]] = []
    with open_history(config.results_dir) as store:
        for run in [] if patterns else reversed(store.runs(last)):
            count = Counter(record.status for record in run.records)
            when = time.strftime("%Y-%m-%d %H:%M", time.localtime(run.started))
            about = {
                "ci_run": run.artifact_run_id or run.origin.ci_run,
                "rocm": run.software.get("ROCm"),
            }
            counts = {
                word.lower(): count[each]
                for each, word in WORDS.items()
                if each is not Outcome.SKIPPED
            }
            rows.append({"run": run.id, "started": when, **about, **counts, **_about(run)})
        for series in sorted(store.series(patterns)) if patterns else []:
            for entry in store.latest(series, last):
                record = entry.record
                scores = {"score": record.score, "unit": series.unit, "lkg": record.lkg}
                judged = {"change": record.change, "status": record.word}
                judged |= {"accepted": entry.accepted, "gone": entry.is_gone}
                place = {"hardware": series.hardware}
                row = {"name": series.name, "run": entry.run, **scores, **judged, **place}
                rows.append(row | _about(entry))
    if not rows and patterns:
        raise RocmtestError(f"nothing in {config.results_dir} matches {' or '.join(patterns)}")
    if as_json:
        click.echo(json.dumps({"format": 1, "results" if patterns else "runs": rows}, indent=2))
    else:
        click.echo(_table(rows) or readable(f"There are no runs in {config.results_dir} yet."))


@command.command()
@click.argument("before", metavar="RUN")
@click.argument("after", metavar="RUN")
@click.option(
    "--check",
    is_flag=True,
    help="Exit with 1 after a regression, or with 3 if there is no verdict.",
)
@_as_json
@config_option
def compare(before: str, after: str, check: bool, as_json: bool, config: Config) -> None:
    """Compare the scores of two runs.

    A RUN is a run's id or the start of one, a CI run, a commit, `latest` or `previous`. A positive
    change is an improvement.
    """
    with open_history(config.results_dir) as store:
        sides = [store.find_runs(before), store.find_runs(after)]
        old, new = ({r.series[:4]: r for run in runs for r in run.records} for runs in sides)
        verdicts = {
            case: judge_change(old.get(case), record, store.baseline(record.series), config.rule)
            for case, record in new.items()
            if check
        }
    rows = []
    for case, record in {**old, **new}.items():
        first, second = (side[case].score if case in side else None for side in (old, new))
        comparable = first and second is not None and old[case].series == record.series
        rows.append(
            {
                "name": record.series.name,
                "before": first,
                "after": second,
                "unit": record.series.unit,
                "change": percent_better(second or 0, first or 0, record.series.flag)
                if comparable
                else None,
                "status": record.word if case in new else "not run",
                "hardware": record.series.hardware,
            }
        )
        if check:
            verdict = verdicts.get(case) or Verdict(Outcome.UNKNOWN, "the second run has no result")
            rows[-1] |= {"check": WORDS[verdict.outcome], "reason": verdict.reason}
    rows.sort(key=lambda row: row["change"] or 0)
    changes = software_changes(sides[0][-1].software, sides[1][-1].software)
    named = dict(zip(("before", "after"), sides, strict=True))
    if as_json:
        about = {side: [{"run": r.id, **_about(r)} for r in runs] for side, runs in named.items()}
        click.echo(
            json.dumps({"format": 1, "results": rows, "changed": changes, **about}, indent=2)
        )
    else:
        click.echo(_table(rows))
        click.echo(
            "\n".join(
                aligned(
                    [
                        [f"{side.title()}:", _described(run)]
                        for side, runs in named.items()
                        for run in runs
                    ]
                )
            )
        )
        click.echo(f"Changed: {', '.join(changes) or 'nothing in ROCm, driver or firmware'}")
    if failed := sum(row.get("check") == "FAIL" for row in rows):
        raise RocmtestError(f"{failed} of {len(rows)} got worse")
    if check and not any(row["check"] == "PASS" or row["change"] is not None for row in rows):
        raise RocmtestError("the two runs have no result in common, so nothing was checked")
    worked = (case for case, r in old.items() if r.score is not None or r.status is Outcome.PASSED)
    untold = [c for c in worked if c not in verdicts or verdicts[c].outcome is Outcome.UNKNOWN]
    if check and untold:
        raise CannotTell(f"there is no verdict on {len(untold)} of {len(rows)}")


@command.command()
@click.argument("patterns", nargs=-1, metavar="[NAME]...")
@click.option(
    "--run", help="Accept the scores of this run. [default: the latest score of each benchmark]"
)
@click.option(
    "--server",
    metavar="URL",
    help="Accept the scores on this server. [default: $BENCHMARK_DB_URL, if set]",
)
@click.option("--gone", is_flag=True, help="Accept that these benchmarks were removed.")
@config_option
def accept(
    patterns: Sequence[str], run: str | None, server: str | None, gone: bool, config: Config
) -> None:
    """Make the latest scores of these benchmarks their new baselines.

    Without a NAME, it accepts every score that failed as a regression.
    """
    if gone and (run or not patterns):
        raise click.UsageError("--gone takes the NAMEs of the removed benchmarks, and no --run")
    folder, api = config.results_dir, config.api if config.upload else None
    if server is not None:
        from rocmtest.history.client import Api

        if not (url := server_url(server)):
            raise click.BadParameter(URL_FORM, param_hint="--server")
        api = replace(api, urls=(url,)) if api and url in api.urls else Api((url,), config.api_key)
    with open_history(folder) as store:
        is_local = bool(store.runs(1))
        if api and not (patterns or run) and not is_local:
            raise RocmtestError("the history is shared, so give a NAME or --run")
        if api and (run in ("latest", "previous") or not (patterns or run)):
            # The server's latest run may be another machine's.
            run = store.find_runs(run or "latest")[0].id
    adopted: dict[str, list[str]] = {}
    if api:
        # The runs that wait here are meant for the configured server alone.
        if is_local and config.upload and config.api and api.urls[0] in config.api.urls:
            api.send_unsent(folder)
        adopted = {line: ["on the server"] for line in api.accept(patterns, run, gone=gone)}
    if is_local and (adopted or not server):
        # On a shared history, the run may be another machine's.
        harmless = [NoSuchRun, NothingToAccept] if api else []
        with suppress(*harmless), open_history(folder, write=True) as store:
            for entry in store.accept_as_gone(patterns) if gone else store.accept(patterns, run):
                adopted.setdefault(str(entry), []).append(f"in {folder}")
    if not adopted:
        wanted = f"score of {' or '.join(patterns)}" if patterns else "regression"
        raise RocmtestError(
            f"the history has no {wanted} to accept; see `rocmtest bench history`, and "
            "use --run for a run that was set aside"
        )
    for line, places in adopted.items():
        click.echo(readable(f"Accepted {line} {' and '.join(dict.fromkeys(places))}"))


def _about(run: Scorecard | Entry) -> dict[str, Any]:
    return {"origin": vars(run.origin), "complete": run.complete, "aside": run.aside}


def _described(run: Scorecard) -> str:
    notes = (run.id, "" if run.complete else "incomplete", origin_words(run.origin))
    return ", ".join(filter(None, notes))


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    if "origin" not in row:
        return row
    origin = row["origin"]
    rest = {k: v for k, v in row.items() if k not in ("origin", "complete", "aside")}
    shown = origin | {"commit": origin["commit"][:SHORT_COMMIT]}
    notes = {"incomplete": not row["complete"], "aside": row["aside"]}
    note = ", ".join(word for word, holds in notes.items() if holds)
    return {**rest, **{k: v for k, v in shown.items() if k not in rest}, "note": note}


def _table(rows: Sequence[dict[str, Any]]) -> str:
    def cell(name: str, value: Any) -> str:
        if isinstance(value, bool):
            return "yes" if value else ""
        if value is None or isinstance(value, float):
            return number(value, "+.2f" if name == "change" else ".6g")
        return str(value)

    rows = list(map(_flat, rows))
    header = [[name.replace("change", "change %") for name in row] for row in rows[:1]]
    return "\n".join(aligned([*header, *([cell(*pair) for pair in row.items()] for row in rows)]))
