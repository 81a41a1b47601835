"""Compute GPUs on the PCI bus, which shows them whether or not their driver works."""

from dataclasses import dataclass
from pathlib import Path

from rocmtest.system.gpu import Platform
from rocmtest.system.host import read
from rocmtest.system.vendors import VENDORS

_PLATFORMS = {vendor.pci_id: platform for platform, vendor in VENDORS.items()}
# Display controllers, and processing accelerators (the MI300 series).
_GPU_CLASSES = ("0x03", "0x12")
# Cards too old for ROCm, and cards set aside for a virtual machine.
_DRIVERS_NOT_FOR_COMPUTE = ("radeon", "vfio-pci")
_SERVER_CONSOLE_CHIP = ("0x1002", "0x515e")


@dataclass(frozen=True)
class PciGpu:
    platform: Platform
    bdf: str
    driver: str | None


def pci_gpus(root: Path) -> tuple[PciGpu, ...]:
    found = []
    for device in sorted(root.glob("sys/bus/pci/devices/*")):
        vendor = read(device / "vendor")
        if vendor not in _PLATFORMS or not read(device / "class").startswith(_GPU_CLASSES):
            continue
        link = device / "driver"
        driver = link.readlink().name if link.is_symlink() else None
        chip = (vendor, read(device / "device"))
        if driver not in _DRIVERS_NOT_FOR_COMPUTE and chip != _SERVER_CONSOLE_CHIP:
            found.append(PciGpu(_PLATFORMS[vendor], device.name, driver))
    return tuple(found)
