"""AMD GPUs from the kernel driver's sysfs topology, which needs no ROCm installation."""

import errno
import os
from pathlib import Path

from rocmtest.system.architectures import arch_of_version
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState, bdf_of

_REMEDY = "join the render group, or pass the device to the container"


def probe_kfd(root: Path, *, open_driver: bool = False) -> Probe:
    """A process that has opened the driver blocks resets and repartitioning until it exits."""
    nodes, driver = root / "sys/class/kfd/kfd/topology/nodes", root / "dev/kfd"
    if not nodes.is_dir():
        return Probe("kfd", ProbeState.ABSENT)
    try:
        found = read_gpu_nodes(nodes)
    except (OSError, ValueError) as error:
        return Probe("kfd", ProbeState.FAILED, f"cannot read {nodes}: {error}")
    if found and (_refusal(driver) if open_driver else not os.access(driver, os.R_OK | os.W_OK)):
        return Probe("kfd", ProbeState.FAILED, f"cannot open {driver}: {_REMEDY}")
    # A container sees every GPU in sysfs, but ROCm numbers only those that it can open.
    refusals = [_refusal(root / f"dev/dri/renderD{n.get('drm_render_minor')}") for n in found]
    usable = [node for node, refusal in zip(found, refusals, strict=True) if not refusal]
    for refusal in filter(None, refusals):
        # libhsakmt passes over a node that is missing or kept by a cgroup, but no other.
        if not usable or refusal.errno not in (errno.ENOENT, errno.EPERM):
            detail = f"cannot open {refusal.filename} ({refusal.strerror}): {_REMEDY}"
            return Probe("kfd", ProbeState.FAILED, detail)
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
            found.append(properties | {"node": int(node.name)})
    return found


def gpu_of(index: int, node: dict[str, int]) -> Gpu:
    version = node.get("gfx_target_version")
    return Gpu(
        Platform.AMD,
        index,
        arch=arch_of_version(version) if version else None,
        uuid=f"GPU-{node['unique_id']:016x}" if node.get("unique_id") else None,
        bdf=bdf_of(node.get("location_id", 0), node.get("domain", 0)),
        device_id=f"{node.get('device_id', 0):#06x}",
        compute_units=node["simd_count"] // (node.get("simd_per_cu") or 1),
        vram_bytes=node["vram"] or node.get("local_mem_size") or None,
        node=node.get("node"),
    )


def _read_properties(folder: Path) -> dict[str, int]:
    lines = (folder / "properties").read_text().splitlines()
    properties = {name: int(value) for name, value in map(str.split, filter(None, lines))}
    if not all(0 <= value < 2**64 for value in properties.values()):
        raise ValueError(f"{folder.name}/properties has a number that no driver would print")
    return properties


def _refusal(device: Path) -> OSError | None:
    try:
        os.close(os.open(device, os.O_RDWR))
    except OSError as error:
        return error
    return None
