"""Applies the *_VISIBLE_DEVICES variables as the runtimes do, each in its own way."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from rocmtest.system.gpu import Gpu


class Layer(NamedTuple):
    """A part of the runtime. It numbers the devices that the one below lets through."""

    #: It obeys the first of these that is set.
    variables: tuple[str, ...]
    choose: Callable[[Sequence[str], Sequence[Gpu]], list[Gpu]]
    #: Variables that other tools expect to say the same.
    companions: tuple[str, ...] = ()

    def obeyed(self, environ: Mapping[str, str]) -> str | None:
        return next((name for name in self.variables if name in environ), None)


def filters(layers: Iterable[Layer], environ: Mapping[str, str]) -> dict[str, str]:
    """The variables in force, in the order they apply."""
    return {name: environ[name] for layer in layers if (name := layer.obeyed(environ))}


def visible(gpus: Sequence[Gpu], layers: Iterable[Layer], environ: Mapping[str, str]) -> list[Gpu]:
    """Returns the GPUs of one vendor that a program would see, in the program's order."""
    remaining = list(gpus)
    for layer in layers:
        if name := layer.obeyed(environ):
            remaining = layer.choose(environ[name].split(","), remaining)
    return remaining


def as_rocr_does(entries: Sequence[str], gpus: Sequence[Gpu]) -> list[Gpu]:
    return _up_to_a_bad_one(_named(entry.strip(), gpus) for entry in entries)


def as_hip_does(entries: Sequence[str], gpus: Sequence[Gpu]) -> list[Gpu]:
    """HIP ignores a repeated entry, and takes a number only in the form that it would print."""
    plain = re.compile(r"0|[1-9]\d*|GPU-.+")
    named = (_named(e, gpus) if plain.fullmatch(e) else None for e in dict.fromkeys(entries))
    return _up_to_a_bad_one(named)


def as_cuda_does(entries: Sequence[str], gpus: Sequence[Gpu]) -> list[Gpu]:
    def named(entry: str) -> Gpu | None:
        # Drivers before 470 name slices in a form that nvidia-smi's list does not have.
        unlisted = replace(gpus[0], uuid=entry) if gpus and entry.startswith("MIG-") else None
        listed = any(gpu.is_slice for gpu in gpus) and not entry.startswith("MIG-GPU-")
        return _named(entry, gpus) or (None if listed else unlisted)

    return _up_to_a_bad_one(named(entry.strip()) for entry in entries)


def _up_to_a_bad_one(named: Iterable[Gpu | None]) -> list[Gpu]:
    chosen: list[Gpu] = []
    for gpu in named:
        if gpu is None or gpu in chosen:
            break
        chosen.append(gpu)
    return chosen


def _named(entry: str, gpus: Sequence[Gpu]) -> Gpu | None:
    if entry.isdecimal():
        return gpus[int(entry)] if int(entry) < len(gpus) else None
    matches = [gpu for gpu in gpus if entry and (gpu.uuid or "").lower().startswith(entry.lower())]
    return matches[0] if len(matches) == 1 else None
