"""AMD GPUs from the kernel driver's sysfs topology, which needs no ROCm installation."""

import os
from pathlib import Path

from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState, bdf_of


def probe_kfd(root: Path) -> Probe:
    nodes = root / "sys/class/kfd/kfd/topology/nodes"
    if not nodes.is_dir():
        return Probe("kfd", ProbeState.ABSENT)
    try:
        found = read_gpu_nodes(nodes)
    except (OSError, ValueError) as error:
        return Probe("kfd", ProbeState.FAILED, f"cannot read {nodes}: {error}")
    # A container sees every GPU in sysfs, but ROCm numbers only those that it can open.
    usable = [node for node in found if not _closed_device(root, node)]
    if found and not usable:
        remedy = "join the render group, or pass the device to the container"
        return Probe(
            "kfd", ProbeState.FAILED, f"cannot open {_closed_device(root, found[0])}: {remedy}"
        )
    return Probe("kfd", ProbeState.OK, gpus=tuple(map(gpu_of, range(len(usable)), usable)))


def read_gpu_nodes(nodes: Path) -> list[dict[str, int]]:
    found = []
    for node in sorted(nodes.iterdir(), key=lambda path: int(path.name)):
        try:
            properties = _read_properties(node)
        except PermissionError:
            continue  # the device cgroup keeps this GPU for another job
        if properties.get("simd_count"):
            banks = map(_read_properties, node.glob("mem_banks/*"))
            properties["vram"] = sum(bank.get("size_in_bytes", 0) for bank in banks)
            found.append(properties)
    return found


def gpu_of(index: int, node: dict[str, int]) -> Gpu:
    version = node.get("gfx_target_version")
    return Gpu(
        Platform.AMD,
        index,
        arch=f"gfx{version // 10000}{version // 100 % 100:x}{version % 100:x}" if version else None,
        uuid=f"GPU-{node['unique_id']:016x}" if node.get("unique_id") else None,
        bdf=bdf_of(node.get("location_id", 0), node.get("domain", 0)),
        device_id=f"{node.get('device_id', 0):#06x}",
        compute_units=node["simd_count"] // (node.get("simd_per_cu") or 1),
        vram_bytes=node["vram"] or node.get("local_mem_size") or None,
    )


def _read_properties(folder: Path) -> dict[str, int]:
    lines = (folder / "properties").read_text().splitlines()
    return {name: int(value) for name, value in map(str.split, filter(None, lines))}


def _closed_device(root: Path, node: dict[str, int]) -> Path | None:
    needed = (root / "dev/kfd", root / f"dev/dri/renderD{node.get('drm_render_minor')}")
    return next((path for path in needed if not os.access(path, os.R_OK | os.W_OK)), None)
