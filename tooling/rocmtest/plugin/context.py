"""What a run knows before its first test: the settings, the tree under test and the machine."""

import pickle
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pytest

from rocmtest.config.settings import Settings
from rocmtest.engine.runtime import Runtime, runtime_for
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path
from rocmtest.model import path_in
from rocmtest.plugin.internals import is_worker, worker_input
from rocmtest.system.detect import Machine, detect
from rocmtest.system.emulator_launch import Request
from rocmtest.system.gpu import Platform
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
    return Request.parse(config.option.rocmtest_emulate, config.invocation_params.dir)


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
    settings, emulated = (
        with_rocm_of(subject.tree, settings),
        config.option.rocmtest_emulate is not None,
    )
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
    near = [pyz, *(path_in(arg) for arg in config.args)]
    return find_under_test(
        settings,
        build_dir=config.option.build_dir and typed_path(here, config.option.build_dir).resolve(),
        near=[(here / path).resolve() for path in near if path],
        fallback=no_tree if _TREE_IS_OPTIONAL in config.stash else None,
    )
