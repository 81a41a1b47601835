"""What names stand for. The bundled suites, or a project's tests, can be named from any folder."""

from collections.abc import Generator
from itertools import pairwise
from pathlib import Path

import pytest

from rocmtest.config.settings import Settings
from rocmtest.kinds.hit.scan import SOURCE_NAME
from rocmtest.kinds.registry import KINDS
from rocmtest.model import path_in
from rocmtest.plugin import internals
from rocmtest.plugin.context import context_of, run_only_ctest_trees, run_without_tree
from rocmtest.plugin.option_names import without_prefixes
from rocmtest.process.conventions import WINDOWS, way_to
from rocmtest.workspace import sources
from rocmtest.workspace.project import Project

_HIT_MODULE = "test_hit.py"
_TRACE_OPTIONS = ("--json-input", "--otf2-input", "--pftrace-input", "--csv-input")


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    if not (suites := early_config.getini("rocmtest_suites")):
        return (yield)
    # Nobody has defined the trace options yet, so their values were taken for paths to test.
    values = {value for option, value in pairwise(args) if option in _TRACE_OPTIONS}
    namespace = early_config.known_args_namespace
    names = [name for name in namespace.file_or_dir if name not in values]
    # With no path here, pytest would load the conftest.py of whatever folder we are in.
    namespace.file_or_dir = _resolve(names, early_config)
    yield
    # A user's conftest.py may define the same options, and two definitions are an error.
    defined = vars(parser.parse_known_args([])).keys()
    taken = any(option[2:].replace("-", "_") in defined for option in _TRACE_OPTIONS)
    paths = (Path(path_in(name)).resolve() for name in namespace.file_or_dir)
    if not taken and any(path.is_relative_to(Path(suites).resolve()) for path in paths):
        early_config.pluginmanager.import_plugin("rocmtest.plugin.traces")


def resolve_arguments(config: pytest.Config) -> None:
    option, here = config.option, config.invocation_params.dir
    if config.getini("rocmtest_suites") and not (option.help or option.pyargs):
        config.args = _resolve(option.file_or_dir, config)
    if config.getini("rocmtest_run"):
        # Ids work from any folder as they are; a path into the unpacked .pyz would fill the line.
        internals.show_ids_as_they_are(config)
    given = vars(without_prefixes(config))
    named = [name for name, kind in KINDS.items() if kind.NAMED_BY and given[kind.NAMED_BY]]
    if anchors := [f"test_{name}.py" for name in named]:
        config.args = _with_anchors(config.args if option.file_or_dir else [], anchors, here)
    paths = [(here / path_in(argument)).resolve() for argument in config.args]
    bundled = [p for p in paths if any((f / _HIT_MODULE).is_file() for f in (p, *p.parents))]
    if WINDOWS:
        _refuse_profiler_suites(bundled, config)
    if anchors or not bundled or _names_trace_files(config):
        run_without_tree(config)
    if (
        option.rocmtest_ctest
        and not option.build_dir
        and all(path.name in anchors for path in paths)
    ):
        run_only_ctest_trees(config)


def _refuse_profiler_suites(bundled: list[Path], config: pytest.Config) -> None:
    for folder in (each for path in bundled for each in (path, *path.parents)):
        if _is_profiler_suite(folder, config):
            raise pytest.UsageError(f"the {folder.name} suite works only on Linux")


def _is_profiler_suite(folder: Path, config: pytest.Config) -> bool:
    """One that runs a profiler on our workloads."""
    name = folder.name
    runs_one = name == "rocprofsys" or (name == "rocprofv3" and not _names_trace_files(config))
    return runs_one and (folder.parent / _HIT_MODULE).is_file()


def _with_anchors(paths: list[str], anchors: list[str], here: Path) -> list[str]:
    """A folder of suites narrows to its anchors. Other paths that the user named stay."""
    narrowed = []
    for path in paths:
        inside = [str(Path(path, name)) for name in anchors if (here / path / name).is_file()]
        narrowed += inside or [path]
    if any(Path(path_in(path)).name in anchors for path in narrowed):
        return narrowed
    folders = (sources.suites_folder(Settings.read()), sources.ROOT / "suites")
    found = [next(f / name for f in folders if (f / name).is_file()) for name in anchors]
    return [*map(str, found), *narrowed]


def pytest_sessionstart(session: pytest.Session) -> None:
    if session.config.getini("rocmtest_run"):  # as for ids, in `resolve_arguments`
        internals.show_paths_from_the_root(session.config)


def _names_trace_files(config: pytest.Config) -> bool:
    return any(str(word).startswith(_TRACE_OPTIONS) for word in config.invocation_params.args)


def _resolve(names: list[str], config: pytest.Config) -> list[str]:
    suites, here = Path(config.getini("rocmtest_suites")), config.invocation_params.dir
    project = Project.at(suites.parent)
    paths = []
    for name in names:
        path, colons, inside = name.partition("::")
        if not colons and name.endswith(".tst"):
            paths.append(f"{suites / _HIT_MODULE}::{name}")
        elif SOURCE_NAME.fullmatch(Path(path).name) and (here / path).is_file():
            raise pytest.UsageError(
                f"{path} is a source, and tests are chosen by name; try -k {Path(path).stem}"
            )
        elif project and (here / path).resolve() == project.root:
            paths += _everything(suites, project)  # and not its noxfile or its build folder
        elif (here / path).exists() and not _is_bare_folder_of_same_name(
            here / path, suites / path
        ):
            paths.append(name)
        else:
            paths += [f"{found}{colons}{inside}" for found in _bundled(path, suites)] or [name]
    return [_without_brackets(path, here) for path in paths or _everything(suites, project)]


def _without_brackets(name: str, here: Path) -> str:
    """pytest takes one in a folder's name for the start of a test's parameters."""
    path, colons, inside = name.partition("::")
    return f"{way_to(here / path, here)}{colons}{inside}" if "[" in path else name


def _everything(suites: Path, project: Project | None) -> list[str]:
    """A project that has lost an anchor, or is older than a kind, must not lose those tests."""
    lacking = [name for name in sources.anchors() if project and not (suites / name).is_file()]
    return [str(suites), *(str(sources.ROOT / "suites" / name) for name in lacking)]


def _is_bare_folder_of_same_name(local: Path, bundled: Path) -> bool:
    return local != bundled and bundled.is_dir() and not any(local.glob("**/test_*.py"))


def _bundled(name: str, suites: Path) -> list[Path]:
    if (suites / name).exists():
        return [suites / name]
    wanted = Path(name).with_suffix(".py").parts if Path(name).name else ()
    return sorted(
        path for path in suites.rglob("test_*.py") if path.parts[-len(wanted) :] == wanted
    )


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """A tree built from the user's sources has no workloads for the profiler suites."""
    if not _is_profiler_suite(collection_path, config):
        return None
    subject = context_of(config).subject
    return None if subject.tree.bundled or subject.project else True
