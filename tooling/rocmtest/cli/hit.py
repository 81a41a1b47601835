"""`rocmtest hit`."""

import json
import os
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.kinds.hit.check import check
from rocmtest.kinds.hit.plan import plan
from rocmtest.kinds.hit.scan import Root, SourceFile, scan
from rocmtest.kinds.hit.selection import Selection, old_files
from rocmtest.process.conventions import require_linux
from rocmtest.system.detect import detect
from rocmtest.workspace.platforms import (
    GPU_PLATFORM_NAMES,
    OLD_PLATFORM_NAMES,
    PLATFORM_NAMES,
    default_platform,
    one_of,
)

_roots = click.argument("roots", nargs=-1, required=True, metavar="[LABEL=]ROOT...")


@click.group("hit")
def command() -> None:
    """Inspect HIT (HIP Integrated Tester) directives in sources."""
    require_linux("HIT")


@command.command("list")
@_roots
@click.option(
    "--platform",
    help=f"List the tests for {one_of(PLATFORM_NAMES + OLD_PLATFORM_NAMES)}. [default: "
    "that of this machine's GPU]",
)
@_options.hit_selection
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_tests(roots: Sequence[str], platform: str | None, as_json: bool, **rest: str) -> None:
    """List the tests, each with its source file and line."""
    name = platform or default_platform(detect(Settings.read())).value
    selection = Selection.of(name.lower(), **rest)
    files = _scan(roots)
    tests = plan(files, selection).tests
    if as_json:
        records = [
            {
                "name": test.name,
                "executable": test.executable,
                "args": test.args,
                "source": test.file.path,
                "line": test.line,
                "performance": test.file.root.performance,
            }
            for test in tests
        ]
        click.echo(
            json.dumps({"format": 1, "platform": selection.name, "tests": records}, indent=2)
        )
    else:
        for test in tests:
            click.echo(os.fsencode(f"{test.name}  {test.file.path}:{test.line}"))
    if problems := check(files, [selection]):
        hint = shlex.join(["rocmtest", "hit", "check", *roots])
        click.echo(f"Problems in this tree: {len(problems)}. See `{hint}`.", err=True)


@command.command("check")
@_roots
@click.option("--platform", help="Check only for this platform. [default: all that the tree knows]")
@_options.hit_selection
def check_tree(roots: Sequence[str], platform: str | None, **rest: str) -> None:
    """Report mistakes in directives, and exit with 1 if there are any."""
    files = _scan(roots)
    all_old = len(old_files(files)) == len({file.path for file in files})
    known = OLD_PLATFORM_NAMES if all_old else GPU_PLATFORM_NAMES
    names = [platform.lower()] if platform else known
    problems = check(files, [Selection.of(name, **rest) for name in names])
    for problem in problems:
        click.echo(os.fsencode(str(problem)))
    annotated = sum(bool(file.directives) for file in files)
    click.echo(f"Annotated files: {annotated}. Problems: {len(problems)}.")
    raise SystemExit(bool(problems))


def _scan(roots: Sequence[str]) -> list[SourceFile]:
    return scan([Root.parse(root, Path.cwd()) for root in roots])
