"""Whether the binaries suit this machine, and so which GPU tests can run, said at the start."""

from dataclasses import dataclass

import pytest

from rocmtest.config.rules import Needs, SchedulingError
from rocmtest.engine.devices import Device, pool_devices
from rocmtest.plugin.context import context_of
from rocmtest.plugin.needs import needs_of
from rocmtest.plugin.requirements import is_required, skip_missing
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.platforms import runnable_gpus


@dataclass(frozen=True)
class GpuSupport:
    gpus: tuple[Gpu, ...]
    #: What is handed to tests: the GPUs, unless --gpu-pool says otherwise.
    devices: list[Device]
    on_host: bool
    #: What was built and what the machine has.
    description: str


_FIT = pytest.StashKey[GpuSupport]()


def gpu_support_of(config: pytest.Config) -> GpuSupport:
    if _FIT not in config.stash:
        context = context_of(config)
        tree, machine = context.tree, context.machine
        on_host, gpus = tree.platform is Platform.HOST, runnable_gpus(tree, machine)
        built = "host, so kernels run on the CPU" if on_host else tree.built_for
        description = f"the binaries are built for {built}; this machine has {machine}"
        try:
            devices = pool_devices(gpus, config.option.gpu_pool)
        except SchedulingError as error:
            raise pytest.UsageError(str(error)) from error
        config.stash[_FIT] = GpuSupport(gpus, devices, on_host, description)
    return config.stash[_FIT]


def needs_here(item: pytest.Item) -> Needs:
    """A test that will be skipped, or will use the CPU for a GPU, waits for no device."""
    needs = needs_of(item)
    return (
        needs if needs.gpus <= len(gpu_support_of(item.config).devices) else needs._replace(gpus=0)
    )


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--gpu-pool", metavar="N[,N]", help="the devices to hand out (default: all visible)"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    gpu_support_of(session.config)


def pytest_report_header(config: pytest.Config) -> str:
    fit = gpu_support_of(config)
    return f"{'GPU' if fit.gpus else 'no GPU is tested'}: {fit.description}"


def pytest_runtest_setup(item: pytest.Item) -> None:
    if not item.get_closest_marker("gpu"):
        return
    fit, wanted = gpu_support_of(item.config), needs_of(item).gpus
    if not fit.gpus and (is_required(item.config, "gpu") or not (fit.on_host or fit.devices)):
        skip_missing("gpu", fit.description)
    if wanted > max(len(fit.devices), 1):
        raise pytest.skip.Exception(f"needs {wanted} GPUs", _use_item_location=True)
