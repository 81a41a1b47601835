"""What a run knows before its first test: the settings, the tree under test and the machine."""

import pickle
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.plugin.internals import is_worker, worker_input
from rocmtest.system.detect import Machine, detect
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.platforms import refuse_broken_gpu
from rocmtest.workspace.tree import MANIFEST, Tree, UnderTest, find_under_test

__all__ = ["Context", "context_of"]


@dataclass(frozen=True)
class Context:
    settings: Settings
    subject: UnderTest
    machine: Machine

    @property
    def tree(self) -> Tree:
        return self.subject.tree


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


def from_controller(config: pytest.Config, key: str) -> Any:
    """In an xdist worker, what the controller passed to `send_to_worker`."""
    return pickle.loads(worker_input(config)[f"rocmtest.{key}"])


def send_to_worker(node: Any, key: str, value: object) -> None:
    node.workerinput[f"rocmtest.{key}"] = pickle.dumps(value)


def _discover(config: pytest.Config) -> Context:
    settings = Settings.read()
    if is_worker(config):
        return Context(settings, *from_controller(config, "context"))
    here = config.invocation_params.dir
    near = [config.getini("rocmtest_pyz"), *(arg.partition("::")[0] for arg in config.args)]
    build_dir = config.option.build_dir and (here / config.option.build_dir).resolve()
    machine = Machine() if _RUNS_ELSEWHERE in config.stash else detect(settings)
    if runs_only_ctest_trees(config):
        from_pyz = bool(config.getini("rocmtest_pyz"))  # perhaps from inside its prefix
        return Context(settings, UnderTest(None, from_pyz, _empty_tree(here, machine)), machine)
    paths = [(here / path).resolve() for path in near if path]
    fallback = _empty_tree(here, machine) if _TREE_IS_OPTIONAL in config.stash else None
    subject = find_under_test(settings, build_dir=build_dir, near=paths, fallback=fallback)
    if not (subject.tree.platform is Platform.HOST and subject.tree.platform_was_named):
        refuse_broken_gpu(machine)
    return Context(settings, subject, machine)


def _empty_tree(here: Path, machine: Machine) -> Tree:
    # The user's programs were presumably built for the GPUs that are here.
    platform = machine.gpus[0].platform if machine.gpus else Platform.HOST
    archs = tuple({gpu.arch: None for gpu in machine.gpus_of(platform) if gpu.arch})
    return Tree(here, False, platform, True, archs, False, hit=())


def borrowing(config: pytest.Config) -> list[str]:
    subject = context_of(config).subject
    if runs_only_ctest_trees(config):
        return []
    if not (subject.tree.root / MANIFEST).is_file():
        return ["no build was found, so tests that need rocmtest's own programs are left out"]
    if subject.root == subject.tree.root:
        return []
    return [f"{subject.root} has no rocmtest binaries, so those in {subject.tree.root} are used"]


def header(config: pytest.Config) -> list[str]:
    context = context_of(config)
    subject, settings = context.subject, context.settings
    lines = [f"rocmtest: {'install' if subject.install_mode else 'build'} mode, {subject.root}"]
    if runs_only_ctest_trees(config):
        lines = [f"rocmtest: the CTest tests of {', '.join(config.option.ctest)}"]
    lines += borrowing(config)
    if not subject.tree.bundled and (subject.tree.root / MANIFEST).is_file():
        lines.append("it was built from your own sources, in place of the bundled suites")
    if config.option.show_config:
        switches = {
            "ROCPROFSYS_KEEP_TEST_OUTPUT": settings.keep_test_output,
            "ROCPROFSYS_USE_ROCPD": settings.use_rocpd,
            "ROCPROFSYS_VALIDATE_PERFETTO": settings.validate_perfetto,
        }
        shown = {
            "sources": settings.source_dir or sources.ROOT,
            "Python": sys.executable,
            "ROCm": f"{settings.rocm_path}{'' if settings.rocm_path.is_dir() else ' (not there)'}",
            "GPUs": context.machine,
            **{f"probe {p.source}": f"{p.state.value} {p.detail}" for p in context.machine.probes},
            "trace processor": settings.trace_processor or "built-in reader",
            **{name: "ON" if on else "OFF" for name, on in switches.items()},
            **{k: v for k, v in settings.environ.items() if k.endswith("_VISIBLE_DEVICES")},
        }
        lines += [f"  {name}: {value}".rstrip() for name, value in shown.items()]
    return lines
