"""Parsers for the vendors' listing tools. Each raises ValueError on text it does not know."""

import csv
import json
import re
from typing import Any

from rocmtest.system.gpu import Gpu, Platform, bdf_of

NVIDIA_QUERY = "index,name,uuid,pci.bus_id,pci.device_id,memory.total,compute_cap"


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
    )


def parse_amd_smi(text: str) -> list[Gpu]:
    """The output of `amd-smi static --json`, which warnings may precede."""
    start = re.search(r"(?m)^[\[{](?=\s*[\]{\"])", text)
    if not start:
        raise ValueError("it holds no JSON")
    document = json.JSONDecoder().raw_decode(text, start.start())[0]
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
        )
        for index, entry in enumerate(entries)
    ]


def _nested(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return None if value == "N/A" else value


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
        arch=capability and "sm_" + capability.replace(".", ""),
        name=row.get("name"),
        uuid=row.get("uuid"),
        bdf=row.get("pci.bus_id", "")[-12:].lower() or None,
        device_id=row.get("pci.device_id", "")[:6].lower() or None,
        vram_bytes=int(memory.split()[0]) << 20 if memory else None,
    )
