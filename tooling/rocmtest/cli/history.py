"""`rocmtest history`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from rocmtest.bench.config import Config
from rocmtest.cli._paths import TypedPath
from rocmtest.cli.bench import config_option
from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.files import DAMAGE, StoredFileError, check_format
from rocmtest.history.nights.from_junit import moment
from rocmtest.history.nights.keeper import ARCH_VARIABLE, Keeper, is_without_tests
from rocmtest.history.nights.night import UNKNOWN, Night
from rocmtest.history.nights.questions import FORMAT, MOST_RESULTS, Answer, Scope
from rocmtest.history.nights.sources import Given, files_in, read_nights
from rocmtest.history.nights.terminal import lines_of
from rocmtest.history.nights.window import LAST
from rocmtest.model import Origin
from rocmtest.tables import one_line
from rocmtest.text import readable


@click.group("history")
def command() -> None:
    """Store results, and find failing, flaky or slower tests."""


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    try:
        return None if text is None else moment(text.strip())
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


@command.command()
@click.argument("paths", nargs=-1, required=True, type=TypedPath(), metavar="PATH...")
@click.option(
    "--arch",
    default="",
    envvar=ARCH_VARIABLE,
    help="Store the runs under this architecture, such as gfx942.",
)
@click.option(
    "--os", "system", default="", help="Store the runs under this OS, such as linux or windows."
)
@click.option("--commit", default="", help="Record this as the commit that the runs tested.")
@click.option("--branch", default="", help="Record this as the branch of that commit.")
@click.option(
    "--started",
    callback=_moment,
    metavar="TIME",
    help="Record this as their start time, such as 2027-01-31T02:00.",
)
@config_option
def add(
    paths: Sequence[Path],
    arch: str,
    system: str,
    commit: str,
    branch: str,
    started: float | None,
    config: Config,
) -> None:
    """Add finished runs to the history.

    A PATH is an output folder, a JUnit file, or a folder that contains such files and folders. The
    options override what the results themselves record. A JUnit file seldom records any of it.
    """
    keeper, faults = Keeper.of(config, Settings.read().environ), 0
    arch, system, commit, branch = (readable(t).strip() for t in (arch, system, commit, branch))
    given = Given(arch.lower(), system.lower(), Origin(commit, branch), started)
    for path in paths:
        said = 0
        for file in files_in(path):
            try:
                if nights := read_nights(file, given, is_named=file == path):
                    click.echo(one_line(_stored(keeper, file, nights)))
                    said += 1
            except (StoredFileError, OSError) as error:  # One bad artifact must not stop the rest.
                click.echo(one_line(f"Error: {error}"), err=True)
                faults, said = faults + 1, said + 1
        if not said:
            click.echo(one_line(f"Error: {path} has no results of tests"), err=True)
            faults += 1
    try:
        if keeper.upload():
            click.echo(f"Uploaded to {keeper.server.urls[0]}")
    except RocmtestError as error:
        click.echo(one_line(f"Not uploaded, and kept for next time: {error}"), err=True)
        faults += not is_without_tests(error)
    raise SystemExit(1 if faults else 0)


def _stored(keeper: Keeper, file: Path, nights: Sequence[Night]) -> str:
    first, added = nights[0], keeper.add(nights)
    if not added:
        return f"{file} is in {keeper.folder} already"
    notes = [f"Added {file} to {keeper.folder}: {added} results on {first.place}"]
    if why := keeper.why_aside(first.origin):
        notes.append(f"It is set aside: {why}")
    if UNKNOWN in first.place:
        notes.append("Give --arch and --os to say where it ran")
    return ". ".join(notes)


@command.command()
@click.argument("run")
@click.option("--local", is_flag=True, help="Leave the server's copy of the run alone.")
@config_option
def remove(run: str, local: bool, config: Config) -> None:
    """Remove a run that was recorded by mistake, with all its shards.

    RUN is the id that `rocmtest history show` prints beside each of the run's results.
    """
    keeper = Keeper.of(config, Settings.read().environ)
    keeper = replace(keeper, api=None) if local else keeper
    if not (copies := keeper.remove(run)):
        raise RocmtestError(
            one_line(f"the history has no run {run}; `rocmtest history show TEST` prints the ids")
        )
    click.echo(one_line(f"Removed run {run} from {' and '.join(copies)}"))


def _question(name: str, text: str) -> click.Command:
    @command.command(name, help=text)
    @click.option(
        "--arch", default="", help="Show only this architecture, such as gfx942 or gfx11X."
    )
    @click.option("--os", default="", help="Show only this OS.")
    @click.option(
        "--branch",
        default="",
        help="Show the runs of this branch instead of those of the main branch.",
    )
    @click.option(
        "--last",
        type=click.IntRange(1, MOST_RESULTS),
        default=LAST,
        help=f"Look at this many of each test's latest results. [default: {LAST}]",
    )
    @click.option(
        "--local", is_flag=True, help="Ask the local results folder instead of the server."
    )
    @click.option("--json", "as_json", is_flag=True, help="Print JSON.")
    @config_option
    def ask(local: bool, as_json: bool, config: Config, **scope: Any) -> None:
        keeper = Keeper.of(config, Settings.read().environ)
        # Runs that are set aside are never uploaded.
        keeper = replace(keeper, api=None) if local or scope["branch"] else keeper
        source, answer = _answer(keeper, name, Scope(**scope))
        try:
            check_format(Path(source), answer["format"], FORMAT)
            lines = [json.dumps(answer, indent=2)] if as_json else list(lines_of(name, answer))
        except (*DAMAGE, IndexError) as error:
            raise RocmtestError(
                f"the answer from {source} is not in the expected format"
            ) from error
        if not (as_json or answer.get("places")):
            lines.append(one_line(f"`rocmtest history add DIR` or `run --record` adds to {source}"))
        click.echo("\n".join(lines))

    return ask


def _answer(keeper: Keeper, question: str, scope: Scope) -> tuple[str, Answer]:
    """Returns the address or the folder that answered, and the answer."""
    if keeper.api:
        from rocmtest.history.client import ApiError, Refused

        try:
            answer = keeper.ask_server(question, scope)
            if answer.get("places") or not keeper.has_file:
                return keeper.server.urls[0], answer
        except ApiError as error:
            if isinstance(error, Refused) or not keeper.has_file:
                raise
            if not is_without_tests(error):
                click.echo(one_line(f"Answering from {keeper.folder} alone: {error}"), err=True)
    return str(keeper.folder), keeper.ask_here(question, scope)


_question("failing", "List the broken tests, with the last good and the first bad commit.")
_question("flaky", "List the tests that fail by chance.")
_question("slower", "List the tests that have become slower, at once or little by little.")
_question("matrix", "List the tests whose outcome differs between architectures or systems.")
click.argument("name")(
    _question(
        "show",
        "Show one test's results. NAME can be a glob, or any part of the name that "
        "no other test has.",
    )
)
