"""`rocmtest matrix`."""

import json
import re
from pathlib import Path

import click

from rocmtest.bench.config import Config
from rocmtest.bench.matrix import (
    CUSTOM_JOBS,
    JOBS,
    Runners,
    chosen,
    entries,
    is_quick,
    labelled,
)
from rocmtest.bench.suites import is_wanted
from rocmtest.cli.bench import config_option
from rocmtest.config.settings import Settings, parse_switch


def _words(text: str) -> list[str]:
    """Splits a list with commas, or the JSON list that GitHub makes of labels."""
    return re.findall(r"""[^\s,;\[\]"']+""", text)


@click.command("matrix")
@click.option(
    "--event",
    help="Name the event that started the workflow, such as pull_request or schedule. "
    "[default: $GITHUB_EVENT_NAME]",
)
@click.option(
    "--extended/--no-extended",
    default=None,
    help="Add the benchmarks and functional tests. [default: $RUN_EXTENDED_TESTS]",
)
@click.option(
    "--platform",
    type=click.Choice(["linux", "windows"], False),
    default="linux",
    help="Make jobs for this OS. [default: linux]",
)
@click.option(
    "--families",
    help="Make jobs for these GPU families, separated by commas. [default: $AMDGPU_FAMILIES]",
)
@click.option("--projects", help="Include only these jobs or suites. [default: $PROJECTS_TO_TEST]")
@click.option(
    "--labels",
    help="Include only the jobs that these test:NAME labels name. [default: $TEST_LABELS]",
)
@click.option(
    "--runs-on",
    default="",
    help="Use this runner for a family that has no test-runs-on in config.yml.",
)
@click.option(
    "--benchmark-runs-on",
    default="",
    help="Use this runner for a family that has no benchmark-runs-on. [default: no benchmarks]",
)
@config_option
def command(extended: bool | None, platform: str, config: Config, **given: str | None) -> None:
    """Print the matrix of jobs for GitHub Actions.

    It also adds the matrix to $GITHUB_OUTPUT as `matrix`.
    """
    environ = Settings.read().environ

    def option(name: str, variable: str) -> str:
        return given[name] or environ.get(variable, "")

    event = option("event", "GITHUB_EVENT_NAME")
    if extended is None:
        extended = parse_switch("RUN_EXTENDED_TESTS", environ.get("RUN_EXTENDED_TESTS") or "off")
    jobs = [job for job in JOBS if job.kind == "component" or is_wanted(job.suite, config)]
    jobs += [job for key, job in CUSTOM_JOBS.items() if config.sections[key].value]
    jobs = chosen(jobs, _words(option("projects", "PROJECTS_TO_TEST").lower()), "PROJECTS_TO_TEST")
    labels = _words(option("labels", "TEST_LABELS").lower())
    jobs = labelled(jobs, labels)

    table, families = config.sections["Runners"], []
    for family in _words(option("families", "AMDGPU_FAMILIES")) or table.names() or [""]:
        own = table[family].only(["test-runs-on", "benchmark-runs-on"])
        ordinary = own["test-runs-on"].text("") or given["runs_on"] or "ubuntu-24.04"
        benchmark = own["benchmark-runs-on"].text("") or given["benchmark_runs_on"] or ""
        families.append(Runners(family, ordinary, benchmark))
        if extended and not is_quick(event) and not benchmark:
            click.echo(f"No benchmarks: {family or 'this run'} has no benchmark runner", err=True)
    if extended and is_quick(event):
        click.echo(f"No extended tests: they never run for {event}", err=True)

    include = list(entries(jobs, families, event=event, extended=extended, platform=platform))
    if not include:
        # GitHub refuses an empty matrix, with a message that does not say why it is empty.
        click.echo("No job is left to run", err=True)
    click.echo(json.dumps({"include": include}, indent=2))
    if output := environ.get("GITHUB_OUTPUT"):
        whole = [
            {"job_name": e["job_name"], "family": e["family"]} for e in include if e["shard"] == 1
        ]
        with Path(output).open("a", encoding="utf-8") as file:
            file.write(f"matrix={json.dumps({'include': include})}\n")
            file.write(f"merge={json.dumps({'include': whole})}\ncount={len(include)}\n")
