"""How two GPUs are joined, so that a link is compared only with others like it."""

import contextlib
import re
from collections.abc import Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.probing import ask

KFD_NODES = Path("/sys/class/kfd/kfd/topology/nodes")
_KFD_TYPES = {"2": "PCIe", "11": "XGMI"}


def kinds_of_link(gpus: Sequence[Gpu], settings: Settings) -> dict[frozenset[str], str]:
    """By the numbers of the two devices. Those that are not known are left out."""
    if any(gpu.platform is Platform.NVIDIA for gpu in gpus):
        return _from_nvidia_smi(settings)
    numbers = {str(gpu.node): str(gpu.index) for gpu in gpus if gpu.node is not None}
    kinds = {}
    for node, number in numbers.items():
        for path in sorted(KFD_NODES.glob(f"{node}/*_links/*/properties"), reverse=True):
            with contextlib.suppress(OSError, ValueError, KeyError):
                link = dict(line.split() for line in path.read_text().splitlines())
                name = _KFD_TYPES.get(link["type"], link["type"])
                kinds[frozenset({number, numbers[link["node_to"]]})] = (
                    f"{name}, weight {link['weight']}, up to {link['max_bandwidth']} MB/s"
                )
    return kinds


def _from_nvidia_smi(settings: Settings) -> dict[frozenset[str], str]:
    text = ask(settings, "nvidia-smi", "topo", "-m", path=settings.search_path())
    rows = re.findall(r"(?m)^GPU(\d+)\s+(.*)", text)
    return {
        frozenset({number, other}): kind
        for number, row in rows
        for (other, _), kind in zip(rows, row.split(), strict=False)
        if other != number
    }
