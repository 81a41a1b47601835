"""`rocmtest known`."""

import datetime
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import click
from filelock import FileLock

from rocmtest.cli._paths import TypedPath
from rocmtest.config.rules import CONFIG_NAME
from rocmtest.config.settings import Settings
from rocmtest.distribute.joining import read_output
from rocmtest.errors import RocmtestError
from rocmtest.known.adding import Wish, add_failures
from rocmtest.known.config_file import ConfigFile
from rocmtest.known.pruning import prune as prune_file
from rocmtest.known.runs import scope_in
from rocmtest.model import Run
from rocmtest.model.scope import Scope
from rocmtest.reports.summary import counted
from rocmtest.text import readable
from rocmtest.workspace.project import Project

Runs = Sequence[tuple[Run, Scope]]
Handler = Callable[..., None]


def _read(_context: click.Context, _parameter: click.Parameter, paths: Sequence[Path]) -> Runs:
    """Reads the runs. One that is named twice counts once."""
    try:
        runs = [(run, scope_in(run, path)) for path in paths for run in [read_output(path)]]
    except (RocmtestError, OSError) as error:
        raise click.BadParameter(str(error)) from error
    return list({(run.started, run.seconds, scope): (run, scope) for run, scope in runs}.values())


def _default_file() -> Path:
    project = Project.around(Path.cwd())
    return project.rules if project else Path(CONFIG_NAME)


def _shared_options(handler: Handler) -> Handler:
    handler = click.option(
        "--dry-run", is_flag=True, help="Show the changes, but do not write them."
    )(handler)
    handler = click.option(
        "--test-config",
        "path",
        type=TypedPath(dir_okay=False),
        default=_default_file,
        help=f"Change this file. [default: the project's, or ./{CONFIG_NAME}]",
    )(handler)
    return click.argument(
        "runs", nargs=-1, required=True, type=TypedPath(), callback=_read, metavar="DIR..."
    )(handler)


@contextmanager
def _editing(path: Path, dry_run: bool) -> Iterator[ConfigFile]:
    """Opens the file under a lock, since the jobs of several architectures may edit it at once."""
    with FileLock(Settings.read().cache_dir / "known.lock"):
        file = ConfigFile(path)
        yield file
        changes = list(file.save(dry_run=dry_run))
    for line in changes:
        click.secho(line, fg={"+": "green", "-": "red"}.get(line[0]))


def _list(title: str, lines: Sequence[str]) -> None:
    if lines:
        click.echo(readable("\n  ".join([f"{title}:", *lines])))


@click.group("known")
def command() -> None:
    """Keep the known failures in rocmtest.toml up to date."""


@command.command()
@click.option("--reason", required=True, help="Say why the tests fail, or where that is tracked.")
@click.option(
    "--quarantine",
    is_flag=True,
    help="Quarantine the tests, so that neither a pass nor a failure fails a run.",
)
@click.option(
    "--until", type=click.DateTime(["%Y-%m-%d"]), help="Let the entries expire after this day."
)
@_shared_options
def add(
    runs: Runs,
    reason: str,
    quarantine: bool,
    until: datetime.datetime | None,
    path: Path,
    dry_run: bool,
) -> None:
    """Record the failures of these runs as known on their architecture.

    Each DIR is an output folder or its results.json. The command exits with 1 if those runs would
    still fail.
    """
    if not reason.strip():
        raise click.BadParameter("it must not be empty", param_hint="--reason")
    if until and until.date() < datetime.date.today():
        raise click.BadParameter("that day has passed", param_hint="--until")
    wish = Wish(readable(" ".join(reason.split())), quarantine, until.date() if until else None)
    with _editing(path, dry_run) as file:
        added = add_failures(file, runs, wish)
    already = f"; it had {added.known_already} already" if added.known_already else ""
    tests = counted(added.recorded, "test")
    click.echo(f"{'Would record' if dry_run else 'Recorded'} {tests} in {path}{already}")
    _list("These still fail the run", added.left)
    raise SystemExit(1 if added.left else 0)


@command.command()
@_shared_options
def prune(runs: Runs, path: Path, dry_run: bool) -> None:
    """Remove the known failures that passed in these runs, or no longer exist.

    Each DIR is an output folder or its results.json. An entry stays unless these runs show that it
    is no longer needed.
    """
    if not path.exists():
        raise RocmtestError(f"{path} does not exist; name the file with --test-config")
    with _editing(path, dry_run) as file:
        pruned = prune_file(file, runs)
    _list("Would remove" if dry_run else "Removed", pruned.removed)
    _list("Kept, since these runs do not show whether the entry is still needed", pruned.kept)
    if not pruned.removed:
        click.echo(f"There is nothing to remove from {path}")
