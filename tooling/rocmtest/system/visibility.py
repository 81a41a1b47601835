"""Applies the *_VISIBLE_DEVICES variables as the runtimes do."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.vendors import vendor_of


def filters(platform: Platform, environ: Mapping[str, str]) -> dict[str, str]:
    """The variables in force, in the order they apply: each numbers what the last one left."""
    layers = vendor_of(platform).visibility
    obeyed = (next((name for name in layer if name in environ), None) for layer in layers)
    return {name: environ[name] for name in obeyed if name}


def visible(gpus: Sequence[Gpu], environ: Mapping[str, str]) -> list[Gpu]:
    """Of one vendor's GPUs, those that a program would see, in its order."""
    remaining = list(gpus)
    for value in filters(gpus[0].platform, environ).values() if gpus else ():
        chosen: list[Gpu] = []
        for entry in value.split(","):
            gpu = _named(entry.strip(), remaining)
            if gpu is None or gpu in chosen:
                break  # the runtimes ignore everything from the first bad entry on
            chosen.append(gpu)
        remaining = chosen
    return remaining


def _named(entry: str, gpus: Sequence[Gpu]) -> Gpu | None:
    if entry.isdecimal():
        return gpus[int(entry)] if int(entry) < len(gpus) else None
    if entry.startswith("MIG-") and gpus:
        # The GPU query does not list MIG slices; machines that have them have one kind of GPU.
        return replace(gpus[0], uuid=entry)
    matches = [gpu for gpu in gpus if entry and (gpu.uuid or "").lower().startswith(entry.lower())]
    return matches[0] if len(matches) == 1 else None
