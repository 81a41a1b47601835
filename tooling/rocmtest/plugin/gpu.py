"""Whether the binaries suit this machine, and so which GPU tests can run."""

from dataclasses import dataclass

import pytest

from rocmtest.engine.devices import Device, pool_devices
from rocmtest.model import Outcome, Verdict
from rocmtest.plugin.context import context_of, runs_only_ctest_trees
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.requirements import is_required
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.hip import denial_of
from rocmtest.workspace.platforms import runnable_gpus


@dataclass(frozen=True)
class GpuSupport:
    gpus: tuple[Gpu, ...]
    #: What is handed to tests: those GPUs, or where there are none what --gpu-pool declares.
    devices: list[Device]
    #: Whether GPU tests run even so.
    runs_without: bool
    #: What was built and what the machine has.
    description: str
    #: Why the machine cannot give what --require asks for. No test is then run.
    refusal: str = ""
    #: Why the machine's GPUs cannot be used, unless the user chose to test without them.
    fault: str = ""

    @property
    def most_at_once(self) -> int:
        """How many devices one test can have."""
        slices = sum(device.selector.startswith("MIG-") for device in self.devices)
        return 1 if slices else len(self.devices)  # CUDA shows a program only one slice

    def shortfall(self, wanted: int) -> Verdict | None:
        """Why a test that wants so many GPUs cannot run."""
        if wanted and self.fault:
            return Verdict(Outcome.ERROR, f"not run, since it needs a GPU: {self.fault}")
        if wanted and not (self.gpus or self.runs_without or self.devices):
            return Verdict(Outcome.SKIPPED, self.description, missing="gpu")
        if wanted > max(self.most_at_once, 1):
            return Verdict(Outcome.SKIPPED, f"needs {wanted} GPUs")
        return None


_SUPPORT = pytest.StashKey[GpuSupport]()


def gpu_support_of(config: pytest.Config) -> GpuSupport:
    if _SUPPORT not in config.stash:
        context = context_of(config)
        tree, machine = context.tree, context.machine
        on_host, declared = tree.platform is Platform.HOST, config.option.gpu_pool
        gpus = runnable_gpus(tree, machine, context.settings.environ, spare_too=bool(declared))
        description = f"this machine has {machine}"
        if not runs_only_ctest_trees(config):
            built = "host, so kernels run on the CPU" if on_host else tree.built_for
            description = f"the binaries are built for {built}; {description}"
        devices = pool_devices(gpus, declared)
        gpus = tuple(g for g in gpus if not declared or g.label in {d.label for d in devices})
        lacking = {"hardware": machine.emulator or not gpus, "gpu": not gpus}
        unmet = [name for name, lacks in lacking.items() if lacks and is_required(config, name)]
        refusal = f"--require {unmet[0]}: {description}" if unmet else ""
        if not refusal and is_required(config, "gpu") and not is_worker(config):
            denial = denial_of(gpus, context.settings)
            refusal = denial and f"--require gpu: {description}, but {denial}"
        fault = "" if devices else _fault(config)
        config.stash[_SUPPORT] = GpuSupport(gpus, devices, on_host, description, refusal, fault)
    return config.stash[_SUPPORT]


def _fault(config: pytest.Config) -> str:
    """A run with no tree of ours may have only CPU tests, so it stops only where that is plain."""
    machine, tree = context_of(config).machine, context_of(config).tree
    if not machine.broken or (tree.manifest.is_file() and not runs_only_ctest_trees(config)):
        return ""
    fault = "; ".join(machine.faults)
    if machine.has_mistyped_filter or config.option.rocmtest_gpus:
        raise pytest.UsageError(f"{fault}. Mend that; `rocmtest system` has the details")
    return fault
