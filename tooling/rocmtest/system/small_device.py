"""Cuts one of the emulator's devices down, since its time and memory grow with its units."""

import copy
import re
from collections.abc import Iterator
from typing import Any

_UNITS_PER_SHADER_ARRAY = 2


def small_device(configuration: dict[str, Any]) -> dict[str, Any]:
    """A copy with one die (XCD) and two compute units in each shader array."""
    small = copy.deepcopy(configuration)
    device, topology = small["vm"]["gpu"]["device"], small["topology"]
    parts = {part["type"]: part for part in _parts_of(topology["root"])}
    units = _UNITS_PER_SHADER_ARRAY * device.get("num_shader_arrays_per_engine", 1)
    for part, wanted in ((parts["xcd"], 1), (parts["compute_unit"], units)):
        name, count = re.findall(r"(\w+)\[0:(\d+)\]", part["name"])[0]
        part["name"] = f"{name}[0:{wanted}]"
        device["simd_count"] = device["simd_count"] * wanted // int(count)
        for link in topology["links"]:
            # A link between neighbours, as in cu[k] -> cu[k+1], counts to one less.
            indexes = re.findall(rf"\b{name}\[([a-z]\w*)", link["pattern"])
            for loop in link.get("for_ranges", ()):
                if loop["var_name"] in indexes:
                    loop["end"] -= int(count) - wanted
    device["num_cu_per_sh"] = _UNITS_PER_SHADER_ARRAY
    return small


def _parts_of(part: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield part
    for child in part.get("children", ()):
        yield from _parts_of(child)
