"""One row for each maker of GPUs: how its devices are found, named and hidden."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.settings import Settings
from rocmtest.process.conventions import WINDOWS
from rocmtest.system import amd, nvidia
from rocmtest.system.gpu import Gpu, Platform, VendorGpus
from rocmtest.system.probing import ToolProbe
from rocmtest.system.visibility import Layer


class Vendor(NamedTuple):
    pci_id: str
    kernel_module: str
    #: Takes whether to ask even the slow tools, the root of the file system, and how to ask.
    find: Callable[[Settings, bool, Path, ToolProbe], VendorGpus]
    #: The parts of its runtime that can hide devices, lowest first.
    layers: tuple[Layer, ...]
    #: Whether to select a device by its UUID instead of its number.
    selects_by_uuid: bool
    #: What tells one model from another, and stays the same when software is upgraded.
    model: Callable[[Gpu], str | None]


#: On a machine with several vendors' GPUs, the first here gives the default platform.
VENDORS = {
    Platform.AMD: Vendor(
        pci_id="0x1002",
        kernel_module="amdgpu",
        find=amd.find,
        layers=amd.LAYERS,
        selects_by_uuid=False,
        model=lambda gpu: gpu.name if WINDOWS else gpu.device_id,  # hipInfo gives no id
    ),
    Platform.NVIDIA: Vendor(
        pci_id="0x10de",
        kernel_module="nvidia",
        find=nvidia.find,
        layers=nvidia.LAYERS,
        # CUDA and nvidia-smi can number devices differently, but agree on UUIDs.
        selects_by_uuid=True,
        model=lambda gpu: gpu.name,
    ),
}


def vendor_of(platform: Platform) -> Vendor:
    """The host platform imitates HIP, so its declared devices take AMD's variables."""
    return VENDORS[Platform.AMD if platform is Platform.HOST else platform]
