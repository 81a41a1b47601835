"""Decides whether the binaries suit this machine's GPUs, and so which GPU tests can run."""

from dataclasses import dataclass, replace
from functools import cached_property

from rocmtest.config.settings import Settings
from rocmtest.engine.devices import Device, pool_devices
from rocmtest.errors import SettingError
from rocmtest.model import Outcome, Verdict
from rocmtest.run.options import Options
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.platforms import runnable_gpus
from rocmtest.workspace.tree import Tree


@dataclass(frozen=True)
class GpuSupport:
    gpus: tuple[Gpu, ...]
    #: The devices that tests are given. They are `gpus`, or on a machine without any, those that
    #: --gpu-pool declares.
    devices: list[Device]
    #: This is true if GPU tests run even without a GPU, as on the platform `host`.
    runs_without: bool
    #: What was built and what the machine has.
    description: str
    #: Why the machine's GPUs cannot be used, unless the user chose to test without them.
    fault: str = ""
    #: Why the machine cannot give what --require asks for. No test is then run.
    refusal: str = ""

    @property
    def labels(self) -> list[str]:
        return [device.label for device in self.devices]

    @cached_property
    def most_at_once(self) -> int:
        """Returns the most devices that one test can have."""
        slices = sum(device.selector.startswith("MIG-") for device in self.devices)
        return 1 if slices else len(self.devices)  # CUDA shows a program only one slice.

    def shortfall(self, wanted: int) -> Verdict | None:
        """Returns the verdict for a test that cannot get this many GPUs, or None if it can."""
        if not wanted:
            return None
        if self.fault:
            return Verdict(Outcome.ERROR, f"not run, since it needs a GPU: {self.fault}")
        if not (self.gpus or self.runs_without or self.devices):
            return Verdict(Outcome.SKIPPED, self.description, missing="gpu")
        if wanted > max(self.most_at_once, 1):
            return Verdict(Outcome.SKIPPED, f"needs {wanted} GPUs")
        return None


def gpu_support(options: Options, tree: Tree, machine: Machine, settings: Settings) -> GpuSupport:
    on_host, declared = tree.platform is Platform.HOST, options.gpu_pool
    gpus = runnable_gpus(tree, machine, settings.environ, spare_too=bool(declared))
    description = f"this machine has {machine}"
    if tree.manifest.is_file() and not options.only_ctest_trees:
        built = "host, so kernels run on the CPU" if on_host else tree.built_for
        description = f"the binaries are built for {built}; {description}"
    devices = pool_devices(gpus, declared)
    gpus = tuple(gpu for gpu in gpus if not declared or gpu.label in {d.label for d in devices})
    fault = "" if devices else _fault(options, tree, machine)
    support = GpuSupport(gpus, devices, on_host, description, fault)
    return replace(support, refusal=_refusal(options, support, machine, settings))


def _refusal(options: Options, support: GpuSupport, machine: Machine, settings: Settings) -> str:
    if "gpu" not in options.required:
        return ""
    if "hardware" in options.required and (machine.emulator or not support.gpus):
        return f"--require hardware: {support.description}"
    if not support.gpus:
        return f"--require gpu: {support.description}"
    if options.required_gpus > (most := support.most_at_once):
        return (
            f"--require gpus={options.required_gpus}: a test can have {most}; {support.description}"
        )
    from rocmtest.system.hip import denial_of

    denial = denial_of(support.gpus, settings)
    return denial and f"--require gpu: {support.description}, but {denial}"


def _fault(options: Options, tree: Tree, machine: Machine) -> str:
    """Returns why the GPUs cannot be used.

    A run without a build of ours may have only CPU tests, so it is refused only if it clearly needs
    a GPU.
    """
    if not machine.broken or (tree.manifest.is_file() and not options.only_ctest_trees):
        return ""
    fault = "; ".join(machine.faults)
    if machine.has_mistyped_filter or options.gpus:
        raise SettingError(f"{fault}. Fix that first; `rocmtest system` has the details")
    return fault
