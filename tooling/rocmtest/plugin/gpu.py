"""The `gpu` marker: whether the binaries suit this machine, said plainly at the start."""

from dataclasses import dataclass

import pytest

from rocmtest.plugin.context import context_of
from rocmtest.plugin.requirements import is_required, skip_missing
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.platforms import runnable_gpus


@dataclass(frozen=True)
class Fit:
    gpus: tuple[Gpu, ...]
    on_host: bool
    #: What was built and what the machine has.
    description: str


_FIT = pytest.StashKey[Fit]()


def fit_of(config: pytest.Config) -> Fit:
    if _FIT not in config.stash:
        context = context_of(config)
        tree, machine = context.tree, context.machine
        on_host = tree.platform is Platform.HOST
        built = "host, so kernels run on the CPU" if on_host else tree.built_for
        description = f"the binaries are built for {built}; this machine has {machine}"
        config.stash[_FIT] = Fit(runnable_gpus(tree, machine), on_host, description)
    return config.stash[_FIT]


def pytest_configure(config: pytest.Config) -> None:
    for marker in (
        "gpu: runs kernels; on the host platform they use the CPU",
        "multi_gpu(n): needs n GPUs at once",
        "heavy: uses much CPU and memory, so few such tests run at once",
        "exclusive: needs the machine to itself",
    ):
        config.addinivalue_line("markers", marker)


def pytest_report_header(config: pytest.Config) -> str:
    fit = fit_of(config)
    return f"{'GPU' if fit.gpus else 'no GPU is tested'}: {fit.description}"


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    if item.get_closest_marker("gpu") and not item.get_closest_marker("skip"):
        fit = fit_of(item.config)
        if not fit.gpus and (not fit.on_host or is_required(item.config, "gpu")):
            skip_missing("gpu", fit.description)
