"""One row for each maker of GPUs: how its devices are found, named and hidden."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from rocmtest.system import tools
from rocmtest.system.gpu import Gpu, Platform, Probe
from rocmtest.system.kfd import probe_kfd


@dataclass(frozen=True)
class Vendor:
    pci_id: str
    kernel_module: str
    #: Lists the GPUs from the driver's files under a root, without starting a program.
    probe_driver: Callable[[Path], Probe] | None
    #: Commands that list the GPUs, in the order to ask them, each with its parser.
    listings: tuple[tuple[list[str], Callable[[str], list[Gpu]]], ...]
    #: A group of variables for each layer of the runtime, lowest first. A layer numbers the devices
    #: that the one below lets through, and obeys the first of its variables that is set.
    visibility: tuple[tuple[str, ...], ...]
    #: Whether to select a device by its UUID instead of its number.
    selects_by_uuid: bool
    #: What tells one model from another, and stays the same when software is upgraded.
    model: Callable[[Gpu], str | None]


#: On a machine with several vendors' GPUs, the first here gives the default platform.
VENDORS = {
    Platform.AMD: Vendor(
        pci_id="0x1002",
        kernel_module="amdgpu",
        probe_driver=probe_kfd,
        listings=(
            (["rocminfo"], tools.parse_rocminfo),
            (["amd-smi", "static", "--json"], tools.parse_amd_smi),
        ),
        visibility=(("ROCR_VISIBLE_DEVICES",), ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")),
        selects_by_uuid=False,
        model=lambda gpu: gpu.device_id,
    ),
    Platform.NVIDIA: Vendor(
        pci_id="0x10de",
        kernel_module="nvidia",
        probe_driver=None,
        listings=(
            (
                ["nvidia-smi", f"--query-gpu={tools.NVIDIA_QUERY}", "--format=csv"],
                tools.parse_nvidia_smi,
            ),
        ),
        visibility=(("CUDA_VISIBLE_DEVICES",),),
        # CUDA and nvidia-smi can number devices differently, but agree on UUIDs.
        selects_by_uuid=True,
        model=lambda gpu: gpu.name,
    ),
}


def vendor_of(platform: Platform) -> Vendor:
    """The host platform imitates HIP, so its declared devices take AMD's variables."""
    return VENDORS[Platform.AMD if platform is Platform.HOST else platform]
