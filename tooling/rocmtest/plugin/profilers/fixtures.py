"""The fixtures that run a workload under a profiler and check what it wrote."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rocmtest.plugin.attempt import sandbox_of
from rocmtest.plugin.context import context_of
from rocmtest.plugin.profilers import UPSTREAM, case_of, installs_of, needing
from rocmtest.workspace.tree import TESTS

if TYPE_CHECKING:
    from rocmtest.profilers import RunResult
    from rocmtest.profilers.configuration import RocprofConfig, WorkloadFinder
    from rocmtest.profilers.gpus import GpuInfo
    from rocmtest.profilers.installation import Installation


@pytest.fixture(scope="session")
def rocprof_config(pytestconfig: pytest.Config) -> "RocprofConfig":
    """The rocprofiler-systems under test: `root`, `bin_dir`, `lib_dir`, `version`, `tool(name)`."""
    from rocmtest.profilers.configuration import RocprofConfig

    installation_of(pytestconfig)
    return RocprofConfig(installs_of(pytestconfig), needing)


@pytest.fixture(scope="session")
def gpu_info(pytestconfig: pytest.Config) -> "GpuInfo":
    """The AMD GPUs under test: `available`, `device_count`, `architectures`, `categories`."""
    return installs_of(pytestconfig).amd_gpus


@pytest.fixture(scope="session")
def workloads(pytestconfig: pytest.Config, rocprof_config: "Installation") -> "WorkloadFinder":
    """`program(name)` and `media(name)` give a path, or skip the test."""
    from rocmtest.profilers.configuration import WorkloadFinder

    return WorkloadFinder(installs_of(pytestconfig).workloads(rocprof_config), needing)


@pytest.fixture
def run_test(request: pytest.FixtureRequest, rocprof_config: "Installation") -> Callable[..., Any]:
    """Runs a workload in one mode of rocprofiler-systems, and fails unless it finishes well."""
    from rocmtest.profilers.runners import RocprofsysRunner

    everywhere = any(not marker.args for marker in request.node.iter_markers("rocpd"))
    with_rocpd = everywhere and _has_rocpd(request.node)
    return _in_a_test(
        RocprofsysRunner(case_of(request.node), rocprof_config, with_rocpd=with_rocpd)
    )


@pytest.fixture
def run_rocprofv3(request: pytest.FixtureRequest) -> Callable[..., Any]:
    """Runs a workload under rocprofv3, and fails unless it finishes well."""
    from rocmtest.profilers.runners import Rocprofv3Runner

    with needing():
        return _in_a_test(
            Rocprofv3Runner(case_of(request.node), installs_of(request.config).rocprofv3)
        )


def _in_a_test(runner: Callable[..., Any]) -> Callable[..., Any]:
    def run(*arguments: Any, **keywords: Any) -> Any:
        __tracebackhide__ = True
        with needing():
            return runner(*arguments, **keywords)

    return run


def installation_of(config: pytest.Config) -> "Installation":
    with needing():
        return installs_of(config).rocprofsys


def _has_rocpd(item: pytest.Item) -> bool:
    with needing():
        return not installs_of(item.config).why_no_rocpd(UPSTREAM in item.stash)


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_call(item: pytest.Item) -> None:
    """Gives the test a copy of the dict that `rocpd` names, since other tests may share it."""
    values = getattr(item, "funcargs", {})
    for name in (name for marker in item.iter_markers("rocpd") for name in marker.args):
        if name in values and _has_rocpd(item):
            values[name] = {**values[name], "ROCPROFSYS_USE_ROCPD": "ON"}


def _check_fixture(name: str, summary: str) -> Any:
    def fixture(request: pytest.FixtureRequest, subtests: pytest.Subtests) -> Callable[..., None]:
        from rocmtest.plugin.profilers.subtests import as_subtest

        return as_subtest(name, request.node, subtests)

    fixture.__doc__ = f"A subtest: {summary}."
    return pytest.fixture(fixture, name=name)


assert_regex = _check_fixture("assert_regex", "patterns in a run's output, and no abort message")
assert_file_regex = _check_fixture("assert_file_regex", "patterns in a file")
assert_perfetto = _check_fixture("assert_perfetto", "slices, counters and annotations")
assert_rocpd = _check_fixture("assert_rocpd", "the ROCpd database meets rule files")
assert_timemory = _check_fixture("assert_timemory", "the rows of a timemory profile")
assert_causal_json = _check_fixture("assert_causal_json", "causal experiments and speed-ups")
assert_file_exists = _check_fixture("assert_file_exists", "files exist and are not empty")
assert_unified_memory_output = _check_fixture(
    "assert_unified_memory_output", "the report on page faults and migrations"
)
assert_profile_matches_trace = _check_fixture(
    "assert_profile_matches_trace", "timemory and Perfetto counted the same calls"
)


def _variables_fixture(name: str, constant: str, summary: str) -> Any:
    def fixture() -> dict[str, str]:
        from rocmtest.profilers import environment

        return dict(getattr(environment, constant))

    fixture.__doc__ = f"Variables for `run_test`: {summary}."
    return pytest.fixture(fixture, name=name)


base_env = _variables_fixture("base_env", "WORKLOAD", "those that a workload gets anyway")
flat_env = _variables_fixture("flat_env", "FLAT", "a flat profile, also printed")
lock_env = _variables_fixture("lock_env", "LOCKS", "locks are traced, and the profile printed")
perfetto_env = _variables_fixture("perfetto_env", "PERFETTO_ONLY", "a trace and no profile")
timemory_env = _variables_fixture("timemory_env", "TIMEMORY_ONLY", "a profile and no trace")


@pytest.fixture
def create_config_file(test_output_dir: Path) -> Callable[..., Path]:
    """Writes the profiler's settings among some variables to a file; with `skip_filter`, all."""
    from rocmtest.profilers.environment import write_config

    def create(
        env: Mapping[str, object], name: str = "config.cfg", skip_filter: bool = False
    ) -> Path:
        write_config(test_output_dir / name, env, everything=skip_filter)
        return test_output_dir / name

    return create


@pytest.fixture(scope="session")
def get_test_num_threads(pytestconfig: pytest.Config) -> int:
    """More threads than there are cores, up to 12."""
    return min(installs_of(pytestconfig).capabilities.num_procs * 3 // 2, 12)


@pytest.fixture(scope="session")
def library_path(pytestconfig: pytest.Config) -> str:
    """The LD_LIBRARY_PATH that profiled programs get."""
    return os.pathsep.join(installation_of(pytestconfig).library_path)


@pytest.fixture(scope="session")
def test_output_base(pytestconfig: pytest.Config) -> Path:
    """The folder that has every test's folder in it."""
    return context_of(pytestconfig).output


@pytest.fixture(scope="session")
def tests_dir(pytestconfig: pytest.Config) -> Path:
    """share/rocprofiler-systems/tests in the tree under test."""
    return context_of(pytestconfig).subject.root / TESTS


@pytest.fixture(scope="session")
def validation_rules_dir(pytestconfig: pytest.Config, tests_dir: Path) -> Path:
    """The ROCpd rule files of the tree under test, or else ours."""
    return installs_of(pytestconfig).rules_folder(tests_dir)


@pytest.fixture
def collect_result(request: pytest.FixtureRequest) -> Callable[["RunResult"], None]:
    """Shows a result's output with this test's. `run_test` does that for its own results."""

    def collect(result: "RunResult") -> None:
        shown = sandbox_of(request.node).finished
        shown += [step for step in result.steps if step not in shown]

    return collect
