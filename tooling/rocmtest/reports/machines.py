"""Reads the GPUs and the OS out of `Run.system`, which the runs of every release have."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_GPU = re.compile(r"\d+ x (emulated )?\w+(?: (\w+))?(?: \((.*?)\)(?=[,;] \d+ x |; no |$))?")
_SYSTEM = re.compile(r", (Linux|Windows|Darwin)\b")


class UsedGpu(NamedTuple):
    #: This is empty if the run did not know it.
    arch: str
    is_emulated: bool


def gpus_in(system: Mapping[str, str]) -> set[UsedGpu]:
    """Returns the kinds of GPU that the run's tests were given."""
    if (built_for := system.get("Built for", "")) == "host":
        return set()
    found = _GPU.findall(system.get("GPUs", ""))
    used = [gpu for gpu in found if gpu[1] in re.findall(r"\w+", built_for)]
    used = used or [gpu for gpu in found if not gpu[2].endswith("integrated")]
    return {UsedGpu(arch, bool(emulated)) for emulated, arch, _ in used}


def systems_in(system: Mapping[str, str]) -> list[str]:
    """Returns names such as `linux`. A merged run may have several."""
    return sorted({name.lower() for name in _SYSTEM.findall(system.get("Machine", ""))})
