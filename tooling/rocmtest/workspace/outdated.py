"""Tells whether a program of a build tree is older than what it is built from.

A build that fails or is stopped leaves the old program in place. Only the build tool's own records
show that, whoever ran the build and however far it got.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from rocmtest.workspace.build_graph import BuildGraph
from rocmtest.workspace.build_inputs import BuildInputs, modified_at
from rocmtest.workspace.cmake import build_folder_around, cache_of
from rocmtest.workspace.copies import Copies, change_to
from rocmtest.workspace.makefiles import Makefiles
from rocmtest.workspace.ninja import Ninja
from rocmtest.workspace.recompiling import Recompiler
from rocmtest.workspace.tree import WorkspaceError, names_in

_GRAPHS: dict[str, Callable[[BuildInputs], BuildGraph]] = {
    "Ninja": Ninja,
    "Ninja Multi-Config": Ninja,
    "Unix Makefiles": Makefiles,
}
#: Configuring or building changes one of these.
_RECORDS = ("CMakeFiles/cmake.check_cache", ".ninja_log", ".ninja_deps")
_LOCK = threading.Lock()


class _Build:
    """Caches slow findings about a build folder, until its build tool runs again."""

    def __init__(self, inputs: BuildInputs) -> None:
        self.graph = _GRAPHS[inputs.generator](inputs)
        self._recompiler = Recompiler(inputs.build_dir)
        self.is_the_same = functools.cache(self._is_the_same)
        #: Whether sources that seemed merely copied turned out to differ from those that were
        #: built.
        self.has_other_sources = False

    def _is_the_same(self, output: str, times: tuple[int | None, ...]) -> bool | None:
        """Recompiles an object. `times` is only the cache's key: those of it and its inputs."""
        return self._recompiler.gives_the_same(output, self.graph.compile_command)


@functools.lru_cache(maxsize=16)
def _build_of(inputs: BuildInputs, times_of_records: tuple[int | None, ...]) -> _Build:
    return _Build(inputs)


class Inspection:
    """A look at a build folder at one moment. Each file is examined once."""

    def __init__(self, inputs: BuildInputs) -> None:
        with _LOCK:
            self._build = _build_of(inputs, tuple(modified_at(inputs.path(r)) for r in _RECORDS))
        self._inputs, self._graph, self._copies = inputs, self._build.graph, Copies(inputs)
        self._causes: dict[str, str] = {}
        self._modified_at = functools.cache(modified_at)
        self._counts = functools.cache(inputs.counts)

    def why_outdated(self, root: Path, program: Path) -> str:
        """Says why the program is out of date, if it is. Its path must start with `root`."""
        as_named = os.path.relpath(program, root)
        past_links = os.path.relpath(program.resolve(), root.resolve())
        with _LOCK:
            for path in filter(self._graph.makes, map(self._inputs.path, (as_named, past_links))):
                if cause := self._cause(path, is_program=True):
                    return outdated_words(program, cause)
        return ""

    def _cause(self, output: str, *, is_program: bool = False) -> str:
        """Returns why the output is out of date. The deepest cause names the edited file."""
        if output not in self._causes:
            needed, self._causes[output] = self._graph.needs(output), ""
            cause = next(filter(None, map(self._cause, filter(self._graph.makes, needed))), "")
            if not cause and self._modified_at(output) is None:
                # The caller reports a missing program itself.
                is_lost = not (is_program or self._copies.is_unpacked)
                cause = change_to(output) if is_lost and self._graph.is_certain(output) else ""
            elif not cause and (is_program or self._graph.is_certain(output)):
                cause = self._change_since(output, needed)
            self._causes[output] = cause
        return self._causes[output]

    def _change_since(self, output: str, needed: Sequence[str]) -> str:
        made = self._graph.recorded_time(output) or self._modified_at(output) or 0
        times = {path: self._changed_at(path) for path in needed}
        newer = [path for path, time in times.items() if time is None or time > made]
        newer = [path for path in newer if times[path] or not self._graph.makes(path)]
        suspects = list(filter(self._counts, newer))
        edits = [path for path in suspects if not self._copies.explain(path, times[path], made)]
        if suspects and (not edits or self._copies.may_be_checkout(made)):
            is_same = self._build.is_the_same(output, (self._modified_at(output), *times.values()))
            if is_same:
                return ""
            # A difference says nothing if the compiler would read other system headers.
            if is_same is False and not edits and suspects == newer:
                self._build.has_other_sources = True
                return f"{' or '.join(self._likeliest(suspects))} has changed"
            if self._build.has_other_sources and not edits:
                edits = [path for path in suspects if not self._inputs.is_built(path)]
        if edits:
            return change_to(edits[0])
        if self._graph.has_new_command(output):
            name = os.path.relpath(output, self._inputs.build_dir)
            return f"the command that makes {name} has changed"
        return ""

    def _likeliest(self, suspects: Sequence[str]) -> list[str]:
        source, *headers = sorted(dict.fromkeys(suspects), key=self._inputs.is_built)
        return [source, "a file that it is compiled with"] if headers else [source]

    def _changed_at(self, path: str) -> int | None:
        modified, recorded = self._modified_at(path), self._graph.recorded_time(path)
        return min(modified, recorded) if modified and recorded else modified


def why_unusable(root: Path | None, program: Path) -> str:
    """Says why the program must not be run. It is empty if the program exists and is current."""
    missing = "" if program.is_file() else f"{program} is missing; did it fail to build?"
    return (why_outdated(root, program) if root else "") or missing


def inputs_of(root: Path, config: str = "") -> BuildInputs | None:
    """Returns None for a prefix, or for a build folder whose sources are gone."""
    cache = cache_of(root)
    made_in, sources = cache.get("CMAKE_CACHEFILE_DIR", ""), cache.get("CMAKE_HOME_DIRECTORY", "")
    if not (os.path.isdir(sources) and os.path.isdir(made_in) and root.samefile(made_in)):
        return None
    tool, generator = cache.get("CMAKE_MAKE_PROGRAM", ""), cache.get("CMAKE_GENERATOR", "")
    return BuildInputs(made_in, sources, tool, generator, config)


def inspection_of(inputs: BuildInputs | None) -> Inspection | None:
    return Inspection(inputs) if inputs and inputs.generator in _GRAPHS else None


def outdated_words(program: object, cause: str) -> str:
    return (
        f"{program} was not built from its current sources: {cause}. "
        "A build failed or has not reached it; build again"
    )


def why_outdated(root: Path, program: Path) -> str:
    """Checks a program in a build folder that rocmtest configured."""
    inspection = inspection_of(inputs_of(root) if names_in(root) else None)
    return inspection.why_outdated(root, program) if inspection else ""


def why_outdated_anywhere(program: Path) -> str:
    """Checks a program in any build folder, even if its build tool does not work."""
    root = build_folder_around(program := program.resolve())
    with contextlib.suppress(WorkspaceError):
        if root and (inspection := inspection_of(inputs_of(root))):
            return inspection.why_outdated(root, program)
    return ""


def why_command_is_outdated(root: Path, program: str | os.PathLike[str]) -> str:
    """Checks any program that a test starts. One from outside the tree is not examined."""
    path = Path(program)
    is_ours = path.is_absolute() and path.resolve().is_relative_to(root.resolve())
    return why_outdated(root, path) if is_ours else ""
