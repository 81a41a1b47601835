"""What a run knows before its first test: the settings, the tree under test and the machine."""

import pickle
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pytest

from rocmtest.config.settings import Settings
from rocmtest.engine.runtime import Runtime, other_hip_runtime, runtime_for
from rocmtest.errors import RocmtestError
from rocmtest.plugin import guarding
from rocmtest.plugin.internals import is_worker, worker_input
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.detect import Machine, detect
from rocmtest.system.emulator_launch import Request
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.platforms import refuse_broken_gpu
from rocmtest.workspace.tree import Tree, UnderTest, find_under_test, with_rocm_of

__all__ = ["Context", "context_of"]


@dataclass(frozen=True)
class Context:
    settings: Settings
    subject: UnderTest
    machine: Machine

    @property
    def tree(self) -> Tree:
        return self.subject.tree

    @cached_property
    def runtime(self) -> Runtime:
        return runtime_for(self.settings, self.tree, self.machine)


_CONTEXT = pytest.StashKey[Context]()
_RUNS_ELSEWHERE = pytest.StashKey[bool]()
_TREE_IS_OPTIONAL = pytest.StashKey[bool]()
_ONLY_CTEST_TREES = pytest.StashKey[bool]()


def run_without_tree(config: pytest.Config) -> None:
    """Call from `pytest_configure` when the tests need none of our programs."""
    config.stash[_TREE_IS_OPTIONAL] = True


def run_only_ctest_trees(config: pytest.Config) -> None:
    """Likewise. A tree of ours that happens to be near says nothing about these programs."""
    config.stash[_ONLY_CTEST_TREES] = True


def runs_only_ctest_trees(config: pytest.Config) -> bool:
    return _ONLY_CTEST_TREES in config.stash


def run_elsewhere(config: pytest.Config) -> None:
    """Call before `context_of` when other machines will run the tests, and judge their trees."""
    config.stash[_TREE_IS_OPTIONAL] = config.stash[_RUNS_ELSEWHERE] = True


def context_of(config: pytest.Config) -> Context:
    if _CONTEXT not in config.stash:
        try:
            config.stash[_CONTEXT] = _discover(config)
        except (RocmtestError, OSError) as error:
            raise pytest.UsageError(str(error)) from error
    return config.stash[_CONTEXT]


def set_context(config: pytest.Config, context: Context) -> None:
    config.stash[_CONTEXT] = context


def emulation_request(config: pytest.Config) -> Request:
    return Request.parse(config.option.emulate, config.invocation_params.dir)


def from_controller(config: pytest.Config, key: str) -> Any:
    """In an xdist worker, what the controller passed to `send_to_worker`."""
    return pickle.loads(worker_input(config)[f"rocmtest.{key}"])


def send_to_worker(node: Any, key: str, value: object) -> None:
    node.workerinput[f"rocmtest.{key}"] = pickle.dumps(value)


def _discover(config: pytest.Config) -> Context:
    settings = Settings.read()
    if is_worker(config):
        subject, machine = from_controller(config, "context")
        return Context(with_rocm_of(subject.tree, settings), subject, machine)
    no_tree = Tree.none(config.invocation_params.dir)  # it gets its platform below
    subject = _find_subject(config, settings, no_tree)
    settings, emulated = with_rocm_of(subject.tree, settings), config.option.emulate is not None
    machine = Machine() if emulated or _RUNS_ELSEWHERE in config.stash else detect(settings)
    if subject.tree is no_tree:
        # Those programs were presumably built for the GPUs that are here.
        platform = machine.platform
        archs = machine.default_archs(platform, spare_too=config.option.gpu_pool is not None)
        if emulated:
            platform, archs = Platform.AMD, (emulation_request(config).arch,)
        subject = replace(subject, tree=replace(no_tree, platform=platform, archs=archs))
    on_host = subject.tree.platform is Platform.HOST and subject.tree.platform_was_named
    if machine.emulator or not on_host:
        refuse_broken_gpu(machine)
    return Context(settings, subject, machine)


def _find_subject(config: pytest.Config, settings: Settings, no_tree: Tree) -> UnderTest:
    here, pyz = config.invocation_params.dir, config.getini("rocmtest_pyz")
    if runs_only_ctest_trees(config):
        return UnderTest(None, bool(pyz), no_tree)  # the .pyz may be run from inside its prefix
    near = [pyz, *(arg.partition("::")[0] for arg in config.args)]
    return find_under_test(
        settings,
        build_dir=config.option.build_dir and (here / config.option.build_dir).resolve(),
        near=[(here / path).resolve() for path in near if path],
        fallback=no_tree if _TREE_IS_OPTIONAL in config.stash else None,
    )


def cautions(config: pytest.Config) -> list[str]:
    """For both the header and the summary."""
    tree, named = context_of(config).tree, config.option.ctest
    roots = [Path(config.invocation_params.dir, root).resolve() for root in named or [tree.root]]
    # It finds a program's kernels by the path in /proc/self/maps, which it reads up to a space.
    spaced = [
        f"{root} has a space in its path, from which HIP, as of 6.3, cannot launch kernels "
        "(hipErrorInvalidDeviceFunction)"
        for root in roots
        if tree.platform is Platform.AMD and " " in str(root) and not WINDOWS
    ]
    return [*_borrowing(config), *spaced, *guarding.cautions(config)]


def _borrowing(config: pytest.Config) -> list[str]:
    subject = context_of(config).subject
    if runs_only_ctest_trees(config) or WINDOWS:
        return []
    if not subject.tree.manifest.is_file():
        return ["no build was found, so tests that need rocmtest's own programs are left out"]
    if subject.root == subject.tree.root:
        return []
    return [f"{subject.root} has no rocmtest binaries, so those in {subject.tree.root} are used"]


def rocm_description(context: Context) -> str:
    other = other_hip_runtime(context.settings, context.runtime)
    giver = "Windows" if WINDOWS else "LD_LIBRARY_PATH"
    but = f", but {giver} gives programs the HIP runtime in {other}" if other else ""
    return f"{context.settings.rocm}{but}"


def header(config: pytest.Config) -> list[str]:
    context = context_of(config)
    subject, settings = context.subject, context.settings
    lines = [f"rocmtest: {'install' if subject.install_mode else 'build'} mode, {subject.root}"]
    if runs_only_ctest_trees(config):
        lines = [f"rocmtest: the CTest tests of {', '.join(config.option.ctest)}"]
    lines += cautions(config)
    if subject.project:
        lines.append(f"project: {subject.project.name}")
    elif not subject.tree.bundled and subject.tree.manifest.is_file():
        lines.append("it was built from your own sources, in place of the bundled suites")
    if subject.tree.sanitizers:
        lines.append(f"sanitizers: {','.join(subject.tree.sanitizers)}")
    if config.option.show_config or subject.tree.platform is Platform.AMD:
        lines.append(f"ROCm: {rocm_description(context)}")
    if config.option.show_config:
        switches = {
            "ROCPROFSYS_KEEP_TEST_OUTPUT": settings.keep_test_output,
            "ROCPROFSYS_USE_ROCPD": settings.use_rocpd,
            "ROCPROFSYS_VALIDATE_PERFETTO": settings.validate_perfetto,
        }
        shown = {
            "sources": settings.source_dir or sources.ROOT,
            "Python": sys.executable,
            "GPUs": context.machine,
            **{f"probe {p.source}": f"{p.state.value} {p.detail}" for p in context.machine.probes},
            "trace processor": settings.trace_processor or "built-in reader",
            **{name: "ON" if on else "OFF" for name, on in switches.items()},
            **{k: v for k, v in settings.environ.items() if k.endswith("_VISIBLE_DEVICES")},
        }
        lines += [f"  {name}: {value}".rstrip() for name, value in shown.items()]
    return lines
