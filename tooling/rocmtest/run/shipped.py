"""Gives a run the rules, the origin and the header lines of the shipped suites that it tests."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.config.rules import CONFIG_NAME
from rocmtest.model import Origin
from rocmtest.run.context import Context
from rocmtest.workspace.project import Project

if TYPE_CHECKING:
    from rocmtest.workspace.shipping.originals import Originals
    from rocmtest.workspace.shipping.working_copy import WorkingCopy

_WATCHED: list["Originals"] = []


def _copies(context: Context) -> list["WorkingCopy"]:
    if not context.subject.shipped:
        return []
    from rocmtest.workspace.shipping.working_copy import working_copy

    return list(map(working_copy, context.subject.shipped))


def rule_files(context: Context) -> list[Path]:
    return [copy.folder / copy.suite.rules for copy in _copies(context) if copy.suite.rules]


def name_of_rules(context: Context, path: Path) -> str:
    """Names a shipped config file by its original, since a user cannot edit the cached copy."""
    for copy in _copies(context):
        if path == copy.folder / (rules := Path(copy.suite.rules)):
            for original, name in copy.suite.places.items():
                if rules.is_relative_to(name):
                    return f"{original / rules.relative_to(name)} (as shipped)"
            return f"{rules.name} of {copy.suite.name} (as shipped)"
    if (project := Project.shipped()) and path == project.rules:
        return f"{path.name} of {project.name} (as shipped)"
    return str(path)


def origin(context: Context) -> Origin | None:
    """Returns the suite's origin, or None for a rocmtest project, which has other programs too."""
    if context.tree.installed or not (suites := [copy.suite for copy in _copies(context)]):
        return None
    is_whole = len(context.options.ctest) <= len(suites) == 1
    return Origin(suites[0].commit, suites[0].branch, build=suites[0].build if is_whole else "")


def header(context: Context) -> Iterator[str]:
    for copy in _copies(context):
        commit = f" from commit {copy.suite.commit[:12]}" if copy.suite.commit else ""
        yield f"suite: {copy.suite.name}, shipped{commit}; its tests work in {copy.folder}"
        yield from copy.notes


def cautions(context: Context) -> Iterator[str]:
    for originals in _WATCHED if context.subject.shipped else ():
        yield from originals.cautions()


def watch_originals(context: Context) -> None:
    if not context.subject.shipped:
        return
    from rocmtest.workspace.shipping.originals import Originals

    options = context.options
    named = (word.rpartition("=")[2] for word in (*options.arguments, CONFIG_NAME))
    files = [str(path) for path in map(options.path, named) if not os.path.isdir(path)]
    ours = [*files, options.pyz, str(context.output), str(context.settings.cache_dir)]
    _WATCHED[:] = [Originals(copy.suite, ours) for copy in _copies(context)]
