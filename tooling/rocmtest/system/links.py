"""How two GPUs are joined, so that a link is compared only with others like it."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.probing import ask

KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_KFD_TYPES = {"2": "PCIe", "11": "XGMI"}


def kinds_of_link(gpus: Sequence[Gpu], settings: Settings) -> dict[frozenset[str], str]:
    """Maps pairs of device numbers to their kind of link. Unknown links are left out."""
    if any(gpu.platform is Platform.NVIDIA for gpu in gpus):
        return _from_nvidia_smi(settings)
    numbers = {str(gpu.node): str(gpu.index) for gpu in gpus if gpu.node is not None}
    kinds = {}
    for node, number in numbers.items():
        for link in _kfd_links(node):
            with contextlib.suppress(KeyError):
                name = _KFD_TYPES.get(link["type"], link["type"])
                kinds[frozenset({number, numbers[link["node_to"]]})] = (
                    f"{name}, weight {link['weight']}, up to {link['max_bandwidth']} MB/s"
                )
    return kinds


def on_fabric(gpus: Sequence[Gpu], settings: Settings) -> list[Gpu]:
    """Returns the GPUs that XGMI or NVLink joins to any other device, listed or not."""
    if any(gpu.platform is Platform.NVIDIA for gpu in gpus):
        pairs = [pair for pair, kind in _from_nvidia_smi(settings).items() if kind[:2] == "NV"]
        return [gpu for gpu in gpus if any(str(gpu.index) in pair for pair in pairs)]
    types = {gpu: [link.get("type", "") for link in _kfd_links(str(gpu.node))] for gpu in gpus}
    return [gpu for gpu in gpus if "XGMI" in map(_KFD_TYPES.get, types[gpu])]


def _kfd_links(node: str) -> Iterator[dict[str, str]]:
    for path in sorted(KFD_NODES.glob(f"{node}/*_links/*/properties"), reverse=True):
        with contextlib.suppress(OSError, ValueError):
            yield dict(line.split() for line in path.read_text().splitlines())


def _from_nvidia_smi(settings: Settings) -> dict[frozenset[str], str]:
    text = ask(settings, "nvidia-smi", "topo", "-m", path=settings.search_path())
    rows = re.findall(r"(?m)^GPU(\d+)\s+(.*)", text)
    return {
        frozenset({number, other}): kind
        for number, row in rows
        for (other, _), kind in zip(rows, row.split(), strict=False)
        if other != number
    }
