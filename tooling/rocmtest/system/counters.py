"""Reads a GPU's counts of memory and link errors."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.host import read
from rocmtest.system.probing import ask
from rocmtest.system.tools import json_after_warnings

PCI_DEVICES = Path("/sys/bus/pci/devices")
ECC, LINK, NVLINK = "ECC", "link", "NVLink"
#: AMD defers an error that it cannot correct until the data is used.
_UNCORRECTED = re.compile(r"(?i)uncorrect|deferred|fatal|recovery failed")
#: NVLink 5 lists its traffic and the bins of its error correction too, which grow on a good link.
_NVLINK_COUNT = re.compile(
    r"(?mi)^\s*Link (\d+): ([^:\n]*(?:errors|discards|recovery[^:\n]* events)): *(\d+)\s*$"
)
_RAS_WORDS = {"ue": "uncorrectable", "ce": "correctable", "de": "deferred"}
_NVIDIA_FIELDS = [f"ecc.errors.{kind}.volatile.total" for kind in ("corrected", "uncorrected")]
_AMD_LINK_FIELDS = (
    "replay_count",
    "replay_roll_over_count",
    "nak_sent_count",
    "nak_received_count",
)


class Counter(NamedTuple):
    #: ECC or LINK.
    kind: str
    name: str

    @property
    def is_uncorrected(self) -> bool:
        return bool(_UNCORRECTED.search(self.name))


def read_counters(gpu: Gpu, settings: Settings) -> dict[Counter, int]:
    """Reads the GPU's counters, and leaves out those that cannot be read."""
    if gpu.emulated or not gpu.bdf:
        return {}
    counts = dict(_in_sysfs(PCI_DEVICES / gpu.bdf[-12:].lower()))
    if gpu.platform is Platform.NVIDIA:
        counts.update(_from_nvidia_smi(gpu.bdf, settings))
    elif kinds_read(counts) != {ECC, LINK}:
        counts.update(_from_amd_smi(gpu.bdf, settings))
    return counts


def kinds_read(counts: Mapping[Counter, int]) -> set[str]:
    """Returns which of ECC, LINK and NVLINK were read. Corrected errors alone are not enough."""
    kinds = {each.kind for each in counts if each.kind == LINK or each.is_uncorrected}
    return kinds | {NVLINK for each in counts if each.name.startswith(NVLINK)}


def rises(before: Mapping[Counter, int], after: Mapping[Counter, int]) -> Iterator[str]:
    """A counter that has gone or started again shows a device that was lost or reset."""
    if gone := [counter.name for counter in before if counter not in after]:
        yield f"its error counters can no longer be read ({', '.join(gone[:3])})"
    for counter, count in before.items():
        if (now := after.get(counter, count)) != count:
            change = "rose" if now > count else "fell, as after a reset,"
            yield f"its {counter.kind} errors {change} from {count} to {now} ({counter.name})"


def _in_sysfs(device: Path) -> Iterator[tuple[Counter, int]]:
    for path in sorted([*device.glob("ras/*_err_count"), *device.glob("ras/aca_*")]):
        block = path.name.removesuffix("_err_count").removeprefix("aca_")
        kind = LINK if block.startswith(("xgmi", "pcie")) else ECC
        for word, count in re.findall(r"(?m)^(ue|ce|de): *(\d+)", read(path)):
            yield Counter(kind, f"{block} {_RAS_WORDS[word]}"), int(count)
    if (replays := read(device / "pcie_replay_count")).isdecimal():
        yield Counter(LINK, "PCIe replays"), int(replays)
    for path in sorted(device.glob("aer_dev_*")):
        for count in re.findall(r"(?m)^TOTAL_ERR_\w+ (\d+)", read(path)):
            yield Counter(LINK, f"PCIe {path.name.removeprefix('aer_dev_')}"), int(count)


def _from_amd_smi(bdf: str, settings: Settings) -> Iterator[tuple[Counter, int]]:
    words = ("amd-smi", "metric", "--gpu", bdf, "--ecc", "--pcie", "--json")
    with contextlib.suppress(ValueError, LookupError, TypeError, AttributeError):
        answer = json_after_warnings(ask(settings, *words))
        metrics = (answer["gpu_data"] if isinstance(answer, dict) else answer)[0]
        for kind, section in ((ECC, metrics.get("ecc")), (LINK, metrics.get("pcie"))):
            for name, count in section.items() if isinstance(section, dict) else ():
                if type(count) is int and (kind == ECC or name in _AMD_LINK_FIELDS):
                    yield Counter(kind, name), count


def _from_nvidia_smi(bdf: str, settings: Settings) -> Iterator[tuple[Counter, int]]:
    query = (f"--query-gpu={','.join(_NVIDIA_FIELDS)}", "--format=csv,noheader")
    row = ask(settings, "nvidia-smi", "-i", bdf, *query, path=settings.search_path())
    for field, word in zip(_NVIDIA_FIELDS, row.split(","), strict=False):
        if word.strip().isdecimal():
            yield Counter(ECC, field), int(word)
    links = ask(settings, "nvidia-smi", "nvlink", "-e", "-i", bdf, path=settings.search_path())
    for link, name, count in _NVLINK_COUNT.findall(links):
        yield Counter(LINK, f"{NVLINK} {link} {name}"), int(count)
