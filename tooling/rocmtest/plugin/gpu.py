"""Whether the binaries suit this machine, and so which GPU tests can run."""

from dataclasses import dataclass

import pytest

from rocmtest.engine.devices import Device, pool_devices
from rocmtest.model import Outcome, Verdict
from rocmtest.plugin.context import context_of, runs_only_ctest_trees
from rocmtest.plugin.requirements import is_required
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.platforms import runnable_gpus


@dataclass(frozen=True)
class GpuSupport:
    gpus: tuple[Gpu, ...]
    #: What is handed to tests: the GPUs, unless --gpu-pool says otherwise.
    devices: list[Device]
    #: Whether GPU tests run even so.
    runs_without: bool
    required: bool
    #: What was built and what the machine has.
    description: str

    def shortfall(self, wanted: int) -> Verdict | None:
        """Why a test that wants so many GPUs cannot run."""
        if wanted and not self.gpus and (self.required or not (self.runs_without or self.devices)):
            return Verdict(Outcome.SKIPPED, self.description, missing="gpu")
        if wanted > max(len(self.devices), 1):
            return Verdict(Outcome.SKIPPED, f"needs {wanted} GPUs")
        return None


_SUPPORT = pytest.StashKey[GpuSupport]()


def gpu_support_of(config: pytest.Config) -> GpuSupport:
    if _SUPPORT not in config.stash:
        context = context_of(config)
        tree, machine = context.tree, context.machine
        on_host, gpus = tree.platform is Platform.HOST, runnable_gpus(tree, machine)
        description = f"this machine has {machine}"
        if not runs_only_ctest_trees(config):
            built = "host, so kernels run on the CPU" if on_host else tree.built_for
            description = f"the binaries are built for {built}; {description}"
        devices, required = pool_devices(gpus, config.option.gpu_pool), is_required(config, "gpu")
        config.stash[_SUPPORT] = GpuSupport(gpus, devices, on_host, required, description)
    return config.stash[_SUPPORT]
