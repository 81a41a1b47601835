"""The records that GPU detection gives."""

from dataclasses import dataclass, field
from enum import Enum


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
    # The rest describe a device in reports. They play no part in telling devices apart.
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
        return " ".join(
            filter(None, [str(self.platform), self.arch, self.name and f"({self.name})"])
        )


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


def bdf_of(location: int, domain: int = 0) -> str:
    """A PCI address from the 16-bit form that KFD and HSA use."""
    return f"{domain:04x}:{location >> 8:02x}:{location >> 3 & 0x1F:02x}.{location & 7}"
