"""The resources that CTest's RESOURCE_GROUPS ask for in slots, and amounts of memory."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

_UNITS: dict[str, int] = {f"{letter}iB": 1024**power for power, letter in enumerate("KMGT", 1)}
_UNITS |= {f"{letter}B": 1000**power for power, letter in enumerate("KMGT", 1)}


class Want(NamedTuple):
    """A test's request for a number of slots, all on one resource of a type."""

    #: The number of the test's resource group that it is part of.
    group: int
    type: str
    slots: int
    #: Whether the type's name is one that projects give to GPUs.
    is_gpu: bool = False


class Allotment(NamedTuple):
    """The resource that a want was given."""

    want: Want
    #: The resource's id in its file, or for a device its number within the lease.
    id: str
    is_device: bool = False


class Supply(NamedTuple):
    """The slots of each resource, by its type."""

    #: The GPUs' slots are keyed by the label of the device that an id in the file stands for.
    devices: Mapping[str, Mapping[str, int]]
    #: The other resources' slots are keyed by their ids.
    others: Mapping[str, Mapping[str, int]]


@dataclass(eq=False)
class ResourceFile:
    """A resource file. The tests that share this object compete for its slots."""

    path: str
    #: This is None until the fixture that generates the file has run.
    supply: Supply | None = None


def bytes_in(amount: object) -> int:
    """Parses an amount such as 4GiB. Anything else raises ValueError, even a bare number."""
    found = re.fullmatch(r"\s*([0-9]{1,12}(?:\.[0-9]{1,9})?)\s*([A-Za-z]+)\s*", str(amount))
    units = {name.lower(): size for name, size in _UNITS.items()}
    if found and (count := round(float(found[1]) * units.get(found[2].lower(), 0))):
        return count
    raise ValueError(f'is {str(amount)[:80]!r}; give an amount such as "4GiB", "512MiB" or "1.5GB"')
