"""The devices that a run may hand out, and the variables that confine a program to some."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from rocmtest.engine.locks import OWN_TO_THE_RUN
from rocmtest.errors import SchedulingError
from rocmtest.model import Needs
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.vendors import vendor_of


class Device(NamedTuple):
    #: This is the same as the label of its Gpu.
    label: str
    #: What selects it in a *_VISIBLE_DEVICES variable.
    selector: str
    #: The name of its lock. It is the same for every run on the machine, even in a container that
    #: numbers the devices differently.
    lock: str
    #: In bytes, or 0 if that is not known.
    memory: int = 0


def pool_devices(gpus: Sequence[Gpu], declared: str | None) -> list[Device]:
    """Returns the visible GPUs that `declared` names. If none is visible, `declared` is trusted."""
    by_uuid = [gpu.uuid if vendor_of(gpu.platform).selects_by_uuid else None for gpu in gpus]
    names = [_lock_name(gpu, uuid) for gpu, uuid in zip(gpus, by_uuid, strict=True)]
    shared = {name for name, count in Counter(names).items() if count > 1}
    found = [
        Device(
            gpu.label,
            uuid or str(gpu.index),
            # The partitions of an MI300 may all have its address.
            f"{name}-{gpu.node or gpu.index}" if name in shared else name,
            gpu.vram_bytes or 0,
        )
        for gpu, uuid, name in zip(gpus, by_uuid, names, strict=True)
    ]
    if declared is None:
        return found
    labels = list(dict.fromkeys(part.strip() for part in declared.split(",")))
    by_label = {device.label: device for device in found}
    if not all(label.isdecimal() or label in by_label for label in labels):
        raise SchedulingError(f"--gpu-pool is {declared!r}; give device numbers, such as 0,1")
    if not found:
        return [Device(label, label, f"declared-{label}") for label in labels]
    if outside := [label for label in labels if label not in by_label]:
        raise SchedulingError(
            f"--gpu-pool names device {outside[0]}; the visible ones are {', '.join(by_label)}"
        )
    return [by_label[label] for label in labels]


def why_too_small(needs: Needs, devices: Sequence[Device]) -> str:
    """Returns a reason if the test's devices have too little memory for it."""
    if not needs.gpu_memory:
        return ""
    own = (device for device in devices if not needs.devices or device.label in needs.devices)
    sizes = sorted((device.memory or needs.gpu_memory for device in own), reverse=True)
    if (size := min(sizes[: needs.gpus], default=needs.gpu_memory)) >= needs.gpu_memory:
        return ""
    return (
        f"needs {needs.gpu_memory >> 20:,} MiB of a GPU's memory, but the GPU has "
        f"only {size >> 20:,} MiB"
    )


def _lock_name(gpu: Gpu, uuid: str | None) -> str:
    return f"{OWN_TO_THE_RUN}{gpu.index}" if gpu.emulated else f"{gpu.platform}-{uuid or gpu.bdf}"


def confining_variables(platform: Platform, devices: Sequence[Device]) -> dict[str, str]:
    selectors = ",".join(device.selector for device in devices)
    lowest, *layers = vendor_of(platform).layers
    above = [name for layer in layers for name in (*layer.variables, *layer.companions)]
    # Each layer numbers the devices that the layer below lets through, so the user's own filter
    # must be replaced.
    first_few = ",".join(map(str, range(len(devices))))
    return {lowest.variables[0]: selectors, **dict.fromkeys(above, first_few)}
