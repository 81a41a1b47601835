"""Tells whether a program of a build tree is older than what it is built from.

A build that fails or is stopped leaves the old program in place. Only the build tool's own records
show that, whoever ran the build and however far it got.
"""

import contextlib
import os
from collections.abc import Callable
from pathlib import Path

from rocmtest.workspace import makefiles, ninja
from rocmtest.workspace.build_inputs import BuildInputs
from rocmtest.workspace.cmake import cache_of
from rocmtest.workspace.tree import names_in

_ASKERS: dict[str, Callable[[BuildInputs, str], str]] = {
    "Ninja": ninja.why_due,
    "Ninja Multi-Config": ninja.why_due,
    "Unix Makefiles": makefiles.why_due,
}


def why_unusable(root: Path | None, program: Path) -> str:
    """Empty if `program` is there and may be run."""
    missing = "" if program.is_file() else f"{program} is missing; did it fail to build?"
    return (why_outdated(root, program) if root else "") or missing


def inputs_of(root: Path) -> BuildInputs | None:
    """None where nothing can tell: in a prefix, or a build folder that has left its sources."""
    cache = cache_of(root)
    made_in, sources = cache.get("CMAKE_CACHEFILE_DIR", ""), cache.get("CMAKE_HOME_DIRECTORY", "")
    if not (os.path.isdir(sources) and os.path.isdir(made_in) and root.samefile(made_in)):
        return None
    # A fresh checkout has made every source newer, and any build would first have configured.
    top, configured = Path(sources, "CMakeLists.txt"), root / "CMakeFiles/cmake.check_cache"
    with contextlib.suppress(OSError):
        if top.stat().st_mtime_ns > configured.stat().st_mtime_ns:
            return None
    tool, generator = cache.get("CMAKE_MAKE_PROGRAM", ""), cache.get("CMAKE_GENERATOR", "")
    return BuildInputs(made_in, sources, tool, generator)


def outdated_words(program: object, cause: str) -> str:
    return (
        f"{program} was not built from its current sources: {cause}. "
        "A build failed or has not got to it; build again"
    )


def why_outdated(root: Path, program: Path) -> str:
    """For a tree of ours."""
    inputs = inputs_of(root) if names_in(root) else None
    return why_outdated_in(inputs, root, program) if inputs else ""


def why_outdated_in(inputs: BuildInputs, root: Path, program: Path) -> str:
    """`root` is the build folder, as the program's path names it."""
    if not (ask := _ASKERS.get(inputs.generator)):
        return ""
    as_named = os.path.relpath(program, root)
    past_links = os.path.relpath(program.resolve(), root.resolve())
    for name in dict.fromkeys([as_named, past_links]):
        if cause := ask(inputs, inputs.path(name) if name.startswith("../") else name):
            return outdated_words(program, cause)
    return ""


def why_command_is_outdated(root: Path, program: str | os.PathLike[str]) -> str:
    """For any program that a test starts. Those from outside the tree cost nothing."""
    path = Path(program)
    is_ours = path.is_absolute() and path.resolve().is_relative_to(root.resolve())
    return why_outdated(root, path) if is_ours else ""
