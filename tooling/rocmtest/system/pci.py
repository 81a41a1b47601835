"""Compute GPUs on the PCI bus, which shows them whether or not their driver works."""

from dataclasses import dataclass
from pathlib import Path

from rocmtest.system.gpu import Platform

_VENDORS = {"0x1002": Platform.AMD, "0x10de": Platform.NVIDIA}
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
        vendor = (device / "vendor").read_text().strip()
        if vendor not in _VENDORS or not (device / "class").read_text().startswith(_GPU_CLASSES):
            continue
        link = device / "driver"
        driver = link.readlink().name if link.is_symlink() else None
        chip = (vendor, (device / "device").read_text().strip())
        if driver not in _DRIVERS_NOT_FOR_COMPUTE and chip != _SERVER_CONSOLE_CHIP:
            found.append(PciGpu(_VENDORS[vendor], device.name, driver))
    return tuple(found)
