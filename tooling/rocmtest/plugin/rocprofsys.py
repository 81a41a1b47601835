"""Runs rocprofiler-systems' own test modules, as the whole of their conftest.py:

    from rocmtest.plugin.rocprofsys import *

That puts these hooks and fixtures into the conftest.py, so they apply to its folder alone.
"""

import sys
from collections.abc import Generator, Iterable
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from rocmtest import plugin
from rocmtest.plugin.context import run_without_tree
from rocmtest.plugin.marks import FOLDER_NAME
from rocmtest.plugin.profilers import UPSTREAM, installs_of, needing, short_name
from rocmtest.plugin.profilers.fixtures import installation_of
from rocmtest.profilers import environment
from rocmtest.profilers.configuration import RocprofConfig
from rocmtest.profilers.gpus import GpuInfo
from rocmtest.profilers.markers import upstream_markers

__all__ = [
    "RocprofsysTest",
    "check_use_rocpd",
    "flat_env",
    "get_rocprof_config",
    "pytest_addoption",
    "pytest_configure",
    "pytest_itemcollected",
    "pytest_make_collect_report",
    "pytest_pycollect_makemodule",
    "rocprof_config",
    "timemory_env",
]

_TESTS_OF_THEIR_HARNESS = ("test_pytest_impl.py", "test_validate_unified_memory.py")
_ATTRIBUTES = (
    *("run_test", "test_output_dir", "library_path", "assert_regex", "assert_file_regex"),
    *("assert_perfetto", "assert_rocpd", "assert_timemory", "assert_causal_json"),
    *("assert_file_exists", "assert_unified_memory_output"),
)
#: Modules ask for the configuration while they are imported, when they have no fixtures.
_running: list[pytest.Config] = []


class RocprofsysTest:
    """A base class whose tests have `run_test`, the checks and some fixtures as attributes."""

    @pytest.fixture(autouse=True)
    def _take_fixtures(self, request: pytest.FixtureRequest, get_test_num_threads: int) -> None:
        self.num_threads = get_test_num_threads
        for name in _ATTRIBUTES:
            setattr(self, name, request.getfixturevalue(name))


def get_rocprof_config() -> RocprofConfig:
    return RocprofConfig(installs_of(_running[-1]), needing, True)


def check_use_rocpd() -> bool:
    """Says whether the `rocpd` marker turns ROCpd output on."""
    with needing():
        return not installs_of(_running[-1]).why_no_rocpd(upstream=True)


@pytest.fixture(scope="session")
def rocprof_config(pytestconfig: pytest.Config) -> RocprofConfig:
    installation_of(pytestconfig)
    return get_rocprof_config()


@pytest.fixture
def flat_env() -> dict[str, str]:
    return dict(environment.UPSTREAM_FLAT)


@pytest.fixture
def timemory_env() -> dict[str, str]:
    return dict(environment.UPSTREAM_TIMEMORY)


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    # pytest refuses `pytest_plugins` in a conftest.py below the folder that it was given.
    if pluginmanager.has_plugin(plugin.__name__):
        return
    if pluginmanager.has_plugin("session"):
        raise pytest.UsageError("give pytest the folder of this conftest.py, or use `rocmtest run`")
    pluginmanager.register(plugin, plugin.__name__)


def pytest_configure(config: pytest.Config) -> None:
    run_without_tree(config)
    _running.append(config)
    config.add_cleanup(_running.pop)  # type: ignore[arg-type]
    # The name belongs to the profiler's Python bindings, which tests load in other processes.
    package, patch = ModuleType("rocprofsys"), pytest.MonkeyPatch()
    vars(package)["GPUInfo"] = GpuInfo
    patch.setitem(sys.modules, "rocprofsys", package)
    config.add_cleanup(patch.undo)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    """Makes `import conftest` find the file beside the module, even in pytest's importlib mode."""
    beside = collector.config.pluginmanager.get_plugin(str(collector.path.parent / "conftest.py"))
    with pytest.MonkeyPatch.context() as patch:
        if isinstance(collector, pytest.Module) and isinstance(beside, ModuleType):
            patch.setitem(sys.modules, "conftest", beside)
        return (yield)


def pytest_pycollect_makemodule(module_path: Path, parent: pytest.Collector) -> Any:
    if module_path.name in _TESTS_OF_THEIR_HARNESS:
        return _Replaced.from_parent(parent, path=module_path)
    return None


class _Replaced(pytest.Module):
    def collect(self) -> Iterable[pytest.Item]:
        pytest.skip("it tests the harness that rocmtest replaces", allow_module_level=True)


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item: pytest.Item) -> None:
    item.stash[UPSTREAM], item.stash[FOLDER_NAME] = True, short_name(item)
    for name in upstream_markers(item.name, {marker.name for marker in item.iter_markers()}):
        item.add_marker(name)
