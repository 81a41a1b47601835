"""Applies the markers of profiler tests."""

import pytest

from rocmtest.config.rules import PROFILER_MARKERS
from rocmtest.config.settings import split_list
from rocmtest.errors import RocmtestError
from rocmtest.model import Relations
from rocmtest.plugin.marks import RELATIONS
from rocmtest.plugin.profilers import installs_of, needing, short_name
from rocmtest.profilers.markers import MODES, check_markers, meanings


def pytest_configure(config: pytest.Config) -> None:
    for name, meaning in meanings().items():
        config.addinivalue_line("markers", f"{name}: {meaning}")


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    config, marked = metafunc.config, metafunc.definition.get_closest_marker("python_versions")
    if marked and "python_version" in metafunc.fixturenames:
        from rocmtest.profilers.bindings import usable_versions

        try:
            versions = split_list(config.option.rocmtest_python_versions) or usable_versions(
                installs_of(config).rocprofsys, installs_of(config).python_roots
            )
        except RocmtestError:  # The test reports the error when it runs.
            versions = []
        metafunc.parametrize("python_version", versions or [None])


@pytest.hookimpl(trylast=True)
def pytest_itemcollected(item: pytest.Item) -> None:
    if not (isinstance(item, pytest.Function) and item.get_closest_marker("rocprofsys")):
        return
    mode = item.callspec.params.get("mode") if hasattr(item, "callspec") else None
    if isinstance(mode, str) and mode in MODES:
        item.add_marker(mode)
    if item.get_closest_marker("serialize"):
        item.add_marker("exclusive")
    item.extra_keyword_matches.add(name := short_name(item))
    after = (each for marker in item.iter_markers("depends_on") for each in marker.args)
    # The colons keep these names apart from those of CTest's tests.
    item.stash[RELATIONS] = Relations(f"::{name}", tuple(f"::{each}" for each in after))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    markers = [(marker.name, marker.args) for marker in item.iter_markers()]
    names, fixtures = {name for name, _ in markers}, getattr(item, "fixturenames", ())
    if "skip" not in names and (names & PROFILER_MARKERS or "run_rocprofv3" in fixtures):
        with needing():
            check_markers(markers, fixtures, installs_of(item.config))
