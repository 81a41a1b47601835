"""The records that GPU detection gives."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from typing import NamedTuple


class Platform(str, Enum):
    AMD = "amd"
    NVIDIA = "nvidia"
    HOST = "host"

    def __str__(self) -> str:
        return self.value


@dataclass(frozen=True)
class Gpu:
    """A field is None when the source did not give it."""

    platform: Platform
    #: Its place among the vendor's devices, before any *_VISIBLE_DEVICES variable applies.
    index: int
    arch: str | None = None
    name: str | None = None
    uuid: str | None = None
    bdf: str | None = None
    device_id: str | None = None
    compute_units: int | None = None
    vram_bytes: int | None = None
    #: Its place in KFD's topology, which is the same in every container.
    node: int | None = None
    emulated: bool = False
    integrated: bool = False
    #: Integrated, beside a discrete GPU, and not named by the user: left out by default.
    spare: bool = False
    # The rest describe a device in reports. They play no part in telling devices apart.
    #: What the chip is, where HSA_OVERRIDE_GFX_VERSION makes it pass for another.
    physical_arch: str | None = field(default=None, compare=False)
    revision: str | None = field(default=None, compare=False)
    sys_clock_mhz: int | None = field(default=None, compare=False)
    mem_clock_mhz: int | None = field(default=None, compare=False)
    vbios: str | None = field(default=None, compare=False)
    partition: str | None = field(default=None, compare=False)
    xgmi: str | None = field(default=None, compare=False)
    driver: str | None = field(default=None, compare=False)
    #: Pairs of a name and a version.
    firmware: tuple[tuple[str, str], ...] | None = field(default=None, compare=False)

    def __str__(self) -> str:
        really = self.physical_arch and f"really {self.physical_arch}"
        notes = ", ".join(filter(None, [self.name, really, "integrated" if self.spare else ""]))
        words = [
            "emulated" if self.emulated else "",
            str(self.platform),
            self.arch,
            notes and f"({notes})",
        ]
        return " ".join(filter(None, words))

    @property
    def label(self) -> str:
        """What people, reports and --gpu-pool call it."""
        return str(self.uuid if self.is_slice else self.index)

    @property
    def is_slice(self) -> bool:
        """A MIG instance. One program can use only one."""
        return (self.uuid or "").startswith("MIG-")


def completed(gpu: Gpu, others: Iterable[Gpu]) -> Gpu:
    """With its gaps filled from what other sources say of the same device."""
    for other in others:
        if other.bdf == gpu.bdf if other.bdf else other.device_id == gpu.device_id:
            gpu = replace(gpu, **{k: v for k, v in vars(other).items() if getattr(gpu, k) is None})
    return gpu


class ProbeState(str, Enum):
    OK = "ok"
    ABSENT = "absent"
    #: The tool is installed and says that its driver is not, as on any machine without a GPU.
    NO_DRIVER = "no driver"
    FAILED = "failed"
    HUNG = "hung"


@dataclass(frozen=True)
class Probe:
    """What one source of information said."""

    source: str
    state: ProbeState
    detail: str = ""
    gpus: tuple[Gpu, ...] = ()


class VendorGpus(NamedTuple):
    """What there is of one vendor's."""

    probes: Sequence[Probe]
    usable: Sequence[Gpu]
    #: Those that the user's variables let a program see, in its order.
    visible: Sequence[Gpu]


def bdf_of(location: int, domain: int = 0) -> str:
    """A PCI address from the 16-bit form that KFD and HSA use."""
    return f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 0x1F:02x}.{location & 7}"
