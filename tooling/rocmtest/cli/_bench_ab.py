"""`rocmtest bench ab`."""

import functools
import json
import tempfile
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import click

from rocmtest.bench.ab import report
from rocmtest.bench.ab.comparison import BuildComparison, Report
from rocmtest.bench.ab.sides import open_sides
from rocmtest.bench.change import CannotTell
from rocmtest.bench.config import load_config
from rocmtest.cli import _options
from rocmtest.cli._paths import TypedPath
from rocmtest.config.expressions import compile_expression
from rocmtest.config.settings import Settings, listed_in
from rocmtest.errors import RocmtestError
from rocmtest.files import write_if_changed
from rocmtest.model import Outcome
from rocmtest.reports.step_summary import add_to_step_summary
from rocmtest.text import readable
from rocmtest.workspace.project import Project

_SIDE = TypedPath(exists=True, file_okay=False, resolve_path=True)
_REQUIREMENTS = ("gpu", "lkg", "tools")
_MISTAKE = 2


def _required(_context: click.Context, _option: click.Parameter, given: Sequence[str]) -> set[str]:
    names = set(map(str.lower, listed_in(*given)))
    if unknown := sorted(names.difference(_REQUIREMENTS)):
        raise click.BadParameter(f"{unknown[0]} is not one of {', '.join(_REQUIREMENTS)}")
    return names


@click.command("ab")
@click.argument("base", type=_SIDE)
@click.argument("head", type=_SIDE)
@click.option(
    "-k",
    "keywords",
    default="",
    metavar="EXPR",
    help="Run the benchmarks whose names match, as in pytest.",
)
@click.option(
    "--require",
    multiple=True,
    callback=_required,
    metavar="NAME[,NAME]",
    help="Fail if there is no GPU (gpu), if a tool is missing (tools), or if a score "
    "cannot be judged (lkg).",
)
@click.option("--gpu-pool", metavar="N[,N]", help="Use only these GPUs. [default: all]")
@click.option("--json", "form", flag_value="json", help="Print JSON.")
@click.option("--markdown", "form", flag_value="markdown", help="Print Markdown.")
@click.option(
    "--output-dir",
    type=_options.FOLDER,
    help="Write ab.json, ab.md and the programs' output to this folder.",
)
@click.option(
    "--config",
    type=TypedPath(),
    help="Use this config.yml for a build that has none. [default: "
    "$ROCMTEST_EXTENDED_CONFIG or ./config.yml]",
)
def command(
    base: Path,
    head: Path,
    keywords: str,
    require: set[str],
    gpu_pool: str | None,
    form: str | None,
    output_dir: Path | None,
    config: Path | None,
) -> None:
    """Measure two builds in turns, and exit with 1 if HEAD is slower than BASE.

    BASE and HEAD can each be a folder with a config.yml, a project, a build tree, or the bin folder
    of a ROCm. The command does not read or write the history. It exits with 3 if it cannot reach a
    verdict, and with 2 after bad input or an interrupt.
    """
    try:
        settings, wanted = Settings.read(), _matcher(keywords)
        project = Project.shipped() or Project.around(Path.cwd())
        shared = functools.cache(lambda: load_config(settings, config, project))
        old, new = open_sides(base, head, settings, shared)
        comparison = BuildComparison(old, new, settings, gpu_pool, "gpu" in require)
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            comparison.run(wanted, output_dir or Path(scratch), _say)
        _show(comparison.report, form, output_dir, settings)
    except (RocmtestError, OSError, KeyboardInterrupt) as error:
        refusal = RocmtestError(str(error) or "interrupted")
        refusal.exit_code = _MISTAKE  # CI must be able to tell this from a regression.
        raise refusal from error
    _raise_unless_passed(comparison.report, require)


def _say(line: str) -> None:
    click.echo(readable(line), err=True)


def _show(found: Report, form: str | None, folder: Path | None, settings: Settings) -> None:
    as_json, markdown = json.dumps(report.as_plain(found), indent=2), report.as_markdown(found)
    click.echo({"json": as_json, "markdown": markdown}.get(form or "", report.as_text(found)))
    if folder:
        write_if_changed(folder / "ab.json", f"{as_json}\n")
        write_if_changed(folder / "ab.md", markdown)
    add_to_step_summary(settings.environ, f"{markdown}\n")


def _raise_unless_passed(found: Report, required: Collection[str]) -> None:
    for status, requirement, words in [
        (Outcome.FAILED, "", "HEAD is slower or broken in"),
        (Outcome.UNKNOWN, "lkg", "--require lkg: there is no verdict on"),
        (Outcome.SKIPPED, "tools", "--require tools: a tool is missing for"),
    ]:
        count = sum(row.status is status for row in found.rows)
        if count and (not requirement or requirement in required):
            raise RocmtestError(f"{words} {count} of {len(found.rows)}")
    if not any(row.change for row in found.rows):
        raise CannotTell("no score could be measured on both sides")
    if count := sum(row.status is Outcome.UNKNOWN and not row.is_unpaired for row in found.rows):
        raise CannotTell(f"there is no verdict on {count} of {len(found.rows)}")


def _matcher(keywords: str) -> Callable[[str], bool]:
    """Compiles the expression of -k. A word matches any part of a name, in any case."""
    try:
        holds = compile_expression(keywords)
    except RocmtestError as error:
        raise RocmtestError(f"-k {error}") from None
    return lambda name: holds(lambda word: word.lower().replace("::", "/") in name.lower())
