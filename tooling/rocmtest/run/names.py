"""Resolves the names of tests. The bundled suites and a project's tests work from any folder."""

import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.model import ANCHORS, path_in
from rocmtest.process.conventions import WINDOWS, way_to
from rocmtest.run.options import Options
from rocmtest.run.selection import EXTENDED_MARKERS, without_devices
from rocmtest.workspace import sources
from rocmtest.workspace.project import Project
from rocmtest.workspace.shipping.suite import manifest_around

_HIT_MODULE = ANCHORS["hit"]
_EXTENDED_FOLDERS = {Path(ANCHORS[marker]).parent.name for marker in EXTENDED_MARKERS}
TRACE_OPTIONS = ("--json-input", "--otf2-input", "--pftrace-input", "--csv-input")


def name_sources(options: Options, named: Sequence[str]) -> None:
    """Records which files and folders the run tests, and sets the options that those imply."""
    if anchors := [ANCHORS[kind] for kind in options.named_kinds]:
        named = _with_anchors(named if options.paths else [], anchors, options)
    options.sources = without_devices(named, options)
    paths = [(options.here / path_in(source)).resolve() for source in options.sources]
    bundled = [p for p in paths if any((f / _HIT_MODULE).is_file() for f in (p, *p.parents))]
    for folder in (each for path in bundled for each in (path, *path.parents)) if WINDOWS else ():
        if is_profiler_suite(folder, options):
            raise SettingError(f"the {folder.name} suite works only on Linux")
    options.extended = options.extended or _names_extended_tests(options.markexpr, paths)
    # Unless the user has narrowed an extended run, it includes the HIP tests, which need a build.
    is_narrowed = WINDOWS or options.keyword or options.markexpr or options.paths
    options.has_built_suites = bool(bundled) and not anchors
    if (
        not options.has_built_suites
        or _names_trace_files(options.arguments)
        or (options.extended and is_narrowed)
    ):
        options.needs_tree = False
    is_only_anchors = all(path.name in anchors for path in paths)
    options.only_ctest_trees = bool(options.ctest and not options.build_dir and is_only_anchors)


def anchors_among(options: Options) -> list[Path]:
    """Returns the anchor files among the sources. They may lie outside pytest's root folder."""
    paths = (Path(os.path.abspath(options.here / path_in(each))) for each in options.sources)
    return [path for path in paths if path.name in ANCHORS.values()]


def asks_for_our_suites(arguments: Sequence[str]) -> bool:
    """Says whether these raw arguments select extended tests or name trace files to check."""
    pairs = itertools.pairwise(["", *arguments])
    markexprs = (
        word if before == "-m" else word[2:] for before, word in pairs if "-m" in (before, word[:2])
    )
    return (
        "--extended" in arguments
        or _names_trace_files(arguments)
        or any(_names_extended_tests(each, []) for each in markexprs)
    )


def _names_extended_tests(markexpr: str, paths: list[Path]) -> bool:
    """Says whether the user has selected extended tests, by a marker or by their suite."""
    selecting = re.sub(r"\bnot\s*(\([^()]*\)|\w+)", "", markexpr)
    folders = (path.parent if path.suffix == ".py" else path for path in paths)
    return any(word in EXTENDED_MARKERS for word in re.findall(r"\w+", selecting)) or any(
        each.name in _EXTENDED_FOLDERS and (each.parent / _HIT_MODULE).is_file() for each in folders
    )


def is_profiler_suite(folder: Path, options: Options) -> bool:
    """Says whether the folder is a bundled suite that runs a profiler on our workloads."""
    name = folder.name
    runs_one = name == "rocprofsys" or (
        name == "rocprofv3" and not _names_trace_files(options.arguments)
    )
    return runs_one and (folder.parent / _HIT_MODULE).is_file()


def _with_anchors(paths: Sequence[str], anchors: list[str], options: Options) -> list[str]:
    """Replaces a folder of suites with its anchor files. Other paths stay as they are."""
    narrowed, here = [], options.here
    for path in paths:
        inside = [str(Path(path, name)) for name in anchors if (here / path / name).is_file()]
        narrowed += inside or [path]
    if any(Path(path_in(path)).name in anchors for path in narrowed):
        return narrowed
    folders = (options.suites or sources.suites_folder(Settings.read()), sources.ROOT / "suites")
    found = [next(f / name for f in folders if (f / name).is_file()) for name in anchors]
    return [*map(str, found), *narrowed]


def _names_trace_files(arguments: Sequence[str]) -> bool:
    return any(word.startswith(TRACE_OPTIONS) for word in arguments)


def resolve(names: Sequence[str], suites: Path, here: Path) -> list[str]:
    """Returns the paths and ids that the user's names stand for. With no name, it is all tests."""
    from rocmtest.kinds.hit.scan import SOURCE_NAME

    if manifest := manifest_around(suites):
        from rocmtest.workspace.shipping.python_run import paths_in_suite

        return paths_in_suite(names, suites, manifest)
    project = Project.at(suites.parent)
    paths = []
    for name in names:
        path, colons, inside = name.partition("::")
        if not colons and name.endswith(".tst"):
            paths.append(f"{suites / _HIT_MODULE}::{name}")
        elif SOURCE_NAME.fullmatch(Path(path).name) and (here / path).is_file():
            raise SettingError(
                f"{path} is a source, and tests are chosen by name; try -k {Path(path).stem}"
            )
        elif project and (here / path).resolve() == project.root:
            # This leaves out its noxfile and its build folder.
            paths += _everything(suites, project)
        elif (here / path).exists() and not _is_bare_folder_of_same_name(
            here / path, suites / path
        ):
            paths.append(name)
        else:
            ours = [sources.ROOT / "suites" / path] if path in ANCHORS.values() else []
            paths += [f"{each}{colons}{inside}" for each in _bundled(path, suites) or ours] or [
                name
            ]
    return [_without_brackets(path, here) for path in paths or _everything(suites, project)]


def _without_brackets(name: str, here: Path) -> str:
    """Avoids a `[` in a folder's name, which pytest would take for a test's parameters."""
    path, colons, inside = name.partition("::")
    return f"{way_to(here / path, here)}{colons}{inside}" if "[" in path else name


def _everything(suites: Path, project: Project | None) -> list[str]:
    """Returns the paths of all tests. If a project lacks an anchor file, ours is used."""
    lacking = [name for name in sources.anchors() if project and not (suites / name).is_file()]
    return [str(suites), *(str(sources.ROOT / "suites" / name) for name in lacking)]


def is_in_suites(name: str, suites: Path) -> bool:
    return bool(_bundled(path_in(name), suites))


def _is_bare_folder_of_same_name(local: Path, bundled: Path) -> bool:
    return local != bundled and bundled.is_dir() and not any(local.glob("**/test_*.py"))


def _bundled(name: str, suites: Path) -> list[Path]:
    if (suites / name).exists():
        return [suites / name]
    wanted = Path(name).with_suffix(".py").parts if Path(name).name else ()
    return sorted(
        path for path in suites.rglob("test_*.py") if path.parts[-len(wanted) :] == wanted
    )
