"""Resolves the paths and ids that the user gave to pytest, by the rules in `run.names`."""

from collections.abc import Generator
from itertools import pairwise
from pathlib import Path

import pytest

from rocmtest.model import path_in
from rocmtest.plugin import internals
from rocmtest.plugin.context import context_of, refusing, state_of
from rocmtest.run.names import (
    TRACE_OPTIONS,
    anchors_among,
    is_profiler_suite,
    name_sources,
    resolve,
)


@pytest.hookimpl(wrapper=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> Generator[None]:
    if not (suites := early_config.getini("rocmtest_suites")):
        return (yield)
    # Nobody has defined the trace options yet, so their values were taken for paths to test.
    values = {value for option, value in pairwise(args) if option in TRACE_OPTIONS}
    namespace = early_config.known_args_namespace
    names = [name for name in namespace.file_or_dir if name not in values]
    # With no path here, pytest would load the conftest.py of whatever folder we are in.
    with refusing():
        namespace.file_or_dir = resolve(names, Path(suites), early_config.invocation_params.dir)
    yield
    # A user's conftest.py may define the same options, and two definitions are an error.
    defined = vars(parser.parse_known_args([])).keys()
    taken = any(option[2:].replace("-", "_") in defined for option in TRACE_OPTIONS)
    paths = (Path(path_in(name)).resolve() for name in namespace.file_or_dir)
    if not taken and any(path.is_relative_to(Path(suites).resolve()) for path in paths):
        early_config.pluginmanager.import_plugin("rocmtest.plugin.traces")


def resolve_arguments(config: pytest.Config) -> None:
    options = state_of(config).options
    if (suites := config.getini("rocmtest_suites")) and not config.option.pyargs:
        config.args = resolve(options.paths, Path(suites), options.here)
    name_sources(options, config.args)
    config.args = list(options.sources)


def pytest_sessionstart(session: pytest.Session) -> None:
    for path in anchors_among(state_of(session.config).options):
        internals.collect_under_lf(session.config, path)
    # Ids work from any folder as they are, and a path into the unpacked .pyz would fill the line.
    if session.config.getini("rocmtest_run"):
        internals.show_ids_as_they_are(session.config)


def pytest_ignore_collect(collection_path: Path, config: pytest.Config) -> bool | None:
    """Leaves out the profiler suites if the tree is the user's, since it has no workloads."""
    if not is_profiler_suite(collection_path, state_of(config).options):
        return None
    subject = context_of(config).subject
    return None if subject.tree.bundled or subject.project else True
