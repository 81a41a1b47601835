"""Parsers for the vendors' listing tools. Each raises ValueError on text it does not know."""

import csv
import functools
import json
import re
from collections.abc import Callable
from typing import Any

from rocmtest.system.gpu import Gpu, Platform, bdf_of

NVIDIA_QUERY = (
    "index,name,uuid,pci.bus_id,pci.device_id,memory.total,compute_cap,"
    "driver_version,vbios_version,clocks.max.sm,clocks.max.memory,mig.mode.current"
)
#: The `partition` of a GPU that is cut into slices.
MIG = "MIG"
_NUMBERS = ("index", "compute_units", "vram_bytes", "node", "sys_clock_mhz", "mem_clock_mhz")
_TEXTS = ("arch", "name", "bdf", "device_id", "revision", "vbios", "driver")


def _checked(parse: Callable[[str], list[Gpu]]) -> Callable[[str], list[Gpu]]:
    """A tool may print any type of value anywhere, and what reads a Gpu trusts its fields."""

    @functools.wraps(parse)
    def checked(text: str) -> list[Gpu]:
        try:
            gpus = parse(text)
        except (TypeError, AttributeError, OverflowError, RecursionError, csv.Error) as error:
            raise ValueError(f"it has a value of an unexpected form: {error}") from error
        for gpu in gpus:
            numbers = [getattr(gpu, name) for name in _NUMBERS]
            texts = [*(getattr(gpu, name) for name in _TEXTS), *dict(gpu.firmware or ()).values()]
            if not all(n is None or (isinstance(n, int) and 0 <= n < 2**64) for n in numbers):
                raise ValueError("it has a size, a count or a clock that cannot be one")
            if not all(each is None or isinstance(each, str) for each in texts):
                raise ValueError("it has a name or a version that is not text")
        return gpus

    return checked


def fastest_mhz(levels: object) -> int | None:
    """The highest of the frequencies that a listing of clock levels names."""
    return max(map(int, re.findall(r"(?i)(\d+) ?mhz", str(levels))), default=None)


@_checked
def parse_rocminfo(text: str) -> list[Gpu]:
    agents = re.split(r"(?m)^\s*Agent \d+\s*$", text)[1:]
    if not agents:
        raise ValueError("it lists no agents")
    gpus = [agent for agent in agents if re.search(r"Device Type:\s+GPU", agent)]
    return [_agent_gpu(index, agent) for index, agent in enumerate(gpus)]


def _agent_gpu(index: int, agent: str) -> Gpu:
    def first(label: str, value: str = r"\S.*?") -> str | None:
        # The first, because the nested pools and ISAs repeat some labels.
        match = re.search(rf"(?m)^\s*{label}:[ \t]*({value})(?:\(0x\w+\).*)?\s*$", agent)
        return match[1] if match else None

    chip, location = first("Chip ID", r"\d+"), first("BDFID", r"\d+")
    units, kib = first("Compute Unit", r"\d+"), first("Size", r"\d+")
    clock = first(r"Max Clock Freq\. \(MHz\)", r"\d+")
    return Gpu(
        Platform.AMD,
        index,
        arch=first("Name"),
        name=first("Marketing Name"),
        uuid=first("Uuid", "GPU-[0-9a-f]+"),
        bdf=bdf_of(int(location)) if location else None,
        device_id=f"{int(chip):#06x}" if chip else None,
        compute_units=int(units) if units else None,
        vram_bytes=int(kib) << 10 if kib else None,
        node=int(node) if (node := first("Node", r"\d+")) else None,
        sys_clock_mhz=int(clock) if clock else None,
    )


@_checked
def parse_hipinfo(text: str) -> list[Gpu]:
    """Its count of multiprocessors is left out, since on a Radeon each is two compute units."""
    devices = re.split(r"(?m)^device# +\d+ *$", text)[1:]
    if not devices:
        raise ValueError("it lists no devices")
    return [_hip_gpu(index, device) for index, device in enumerate(devices)]


def _hip_gpu(index: int, device: str) -> Gpu:
    said = dict(re.findall(r"(?m)^(\w+): +(\S.*)$", device))

    def number(label: str, unit: int = 1) -> int | None:
        return round(float(said[label].split()[0]) * unit) if label in said else None

    domain, bus, slot = (number(f"pci{part}ID") for part in ("Domain", "Bus", "Device"))
    return Gpu(
        Platform.AMD,
        index,
        arch=said.get("gcnArchName", "").strip().partition(":")[0] or None,
        name=said.get("Name", "").strip() or None,
        bdf=None if bus is None else bdf_of(bus << 8 | (slot or 0) << 3, domain or 0),
        vram_bytes=number("totalGlobalMem", 1 << 30),
        integrated=bool(number("isIntegrated")),
        sys_clock_mhz=number("clockRate"),
        mem_clock_mhz=number("memoryClockRate"),
    )


def json_after_warnings(text: str) -> Any:
    start = re.search(r"(?m)^[\[{](?=\s*[\]{\"])", text)
    if not start:
        raise ValueError("it holds no JSON")
    return json.JSONDecoder().raw_decode(text, start.start())[0]


@_checked
def parse_amd_smi(text: str) -> list[Gpu]:
    """The output of `amd-smi static --json`."""
    document = json_after_warnings(text)
    entries = document.get("gpu_data") if isinstance(document, dict) else document
    if not isinstance(entries, list):
        raise ValueError("it has no gpu_data")
    return [
        Gpu(
            Platform.AMD,
            index,
            arch=_nested(entry, "asic", "target_graphics_version"),
            name=_nested(entry, "asic", "market_name"),
            bdf=_nested(entry, "bus", "bdf"),
            device_id=_nested(entry, "asic", "device_id"),
            compute_units=_nested(entry, "asic", "num_compute_units"),
            vram_bytes=int(_nested(entry, "vram", "size", "value") or 0) << 20 or None,
            revision=_nested(entry, "asic", "rev_id"),
            sys_clock_mhz=fastest_mhz(_nested(entry, "clock", "sys")),
            mem_clock_mhz=fastest_mhz(_nested(entry, "clock", "mem")),
            vbios=_nested(entry, "vbios", "version") or _nested(entry, "ifwi", "version"),
            partition=_partition(_nested(entry, "partition")),
            driver=_driver(_nested(entry, "driver", "version")),
        )
        for index, entry in enumerate(entries)
    ]


def _partition(modes: Any) -> str | None:
    compute = _nested(modes, "compute_partition") or _nested(modes, "accelerator_partition")
    return "/".join(filter(None, [compute, _nested(modes, "memory_partition")])) or None


def _driver(version: str | None) -> str | None:
    # For the driver that comes with the kernel, it prints all of /proc/version without spaces.
    return version and version.removeprefix("Linuxversion").partition("(")[0]


@_checked
def parse_rocm_smi(text: str) -> list[Gpu]:
    """The output of `rocm-smi --json`. Its "GFX Version" is misprinted, so that is left out."""
    document = json_after_warnings(text)
    if not isinstance(document, dict):
        raise ValueError("it lists no cards")
    driver = _nested(document, "system", "Driver version")
    cards = [card for name, card in document.items() if name.startswith("card")]
    return [_card_gpu(index, card, driver) for index, card in enumerate(cards)]


def _card_gpu(index: int, card: dict[str, str], driver: str | None) -> Gpu:
    known = {label.lower(): value for label, value in card.items() if value != "N/A"}
    ending = " firmware version"
    firmware = {k.removesuffix(ending): v for k, v in known.items() if k.endswith(ending)}
    return Gpu(
        Platform.AMD,
        index,
        name=known.get("card series"),
        bdf=known.get("pci bus", "").lower() or None,
        device_id=known.get("device id") or known.get("gpu id"),
        vram_bytes=int(known.get("vram total memory (b)", 0)) or None,
        revision=known.get("device rev"),
        vbios=known.get("vbios version"),
        driver=driver,
        firmware=tuple(sorted(firmware.items())) or None,
    )


def _nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value == "N/A" else value


@_checked
def parse_nvidia_smi(text: str) -> list[Gpu]:
    """The output of `nvidia-smi --query-gpu=... --format=csv`."""
    lines = [line for line in text.splitlines() if ", " in line and not line.startswith("WARN")]
    rows = csv.DictReader(lines, skipinitialspace=True)
    if "index" not in (rows.fieldnames or ()):
        raise ValueError("it has no header with an index column")
    return [_nvidia_gpu({k: v for k, v in row.items() if v and v[0] != "["}) for row in rows]


def _nvidia_gpu(row: dict[str, str]) -> Gpu:
    capability, memory = row.get("compute_cap"), row.get("memory.total [MiB]")
    return Gpu(
        Platform.NVIDIA,
        int(row.get("index", "")),
        arch=capability and f"sm_{int(capability.replace('.', ''))}",
        name=row.get("name"),
        uuid=row.get("uuid"),
        bdf=row.get("pci.bus_id", "")[-12:].lower() or None,
        device_id=row.get("pci.device_id", "")[:6].lower() or None,
        vram_bytes=int(memory.partition(" ")[0]) << 20 if memory else None,
        sys_clock_mhz=fastest_mhz(row.get("clocks.max.sm [MHz]")),
        mem_clock_mhz=fastest_mhz(row.get("clocks.max.memory [MHz]")),
        vbios=row.get("vbios_version"),
        partition=MIG if row.get("mig.mode.current") == "Enabled" else None,
        driver=row.get("driver_version"),
    )
