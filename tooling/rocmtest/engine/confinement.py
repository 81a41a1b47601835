"""Keeps a program on its lease when its test chooses devices by itself."""

import functools
import itertools
import mmap
import os
import re
from collections.abc import Iterator, Mapping, MutableMapping, Sequence

from rocmtest.model.resources import Want

#: The first of these variables that a lease sets confines the program. The later ones number the
#: devices that are left.
DEVICE_VARIABLES = (
    *("ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"),
    "GPU_DEVICE_ORDINAL",
)
#: No machine has a device with such a number. Tests use one to see no device at all.
_NO_SUCH_NUMBER = 99
_RESOURCE_GROUP = "CTEST_RESOURCE_GROUP_"
_LARGEST_SCRIPT = 1 << 20


def within_lease(own: str, leased: str) -> str:
    """Translates a test's own list of devices into a choice among the leased ones."""
    held = leased.split(",")
    named = list(dict.fromkeys(itertools.takewhile(_is_device, map(str.strip, own.split(",")))))
    if not named:  # The test hides all devices.
        return own
    if set(named) <= set(held):
        return ",".join(named)
    if all(entry.isdecimal() and int(entry) < len(held) for entry in named):
        return ",".join(held[int(entry)] for entry in named)
    return ",".join(held[: len(named)])


def _is_device(entry: str) -> bool:
    if entry.isdecimal():
        return int(entry) < _NO_SUCH_NUMBER
    return entry.startswith(("GPU-", "MIG-"))


def confine(env: MutableMapping[str, str], lease: Mapping[str, str]) -> None:
    """Keeps the device variables in `env` within those that the lease sets."""
    for name in filter(lease.__contains__, DEVICE_VARIABLES):
        if env[name] != lease[name]:
            env[name] = within_lease(env[name], lease[name])


def confined_words(words: Sequence[str], lease: Mapping[str, str]) -> list[str]:
    """Confines the device variables that `env` or `cmake -E env` sets or unsets in a command."""
    start = next((i for i, word in enumerate(words) if os.path.basename(word) == "env"), len(words))
    confined, names = list(words[:start]), lease.keys() & DEVICE_VARIABLES
    for word in words[start:]:
        name, equals, value = word.partition("=")
        if equals and name in names:
            confined.append(f"{name}={within_lease(value, lease[name])}")
        elif word in names and confined[-1] == "-u":
            confined.pop()
        elif not (name == "--unset" and value in names):
            confined.append(word)
    return confined


def hides_all(env: Mapping[str, str], lease: Mapping[str, str]) -> bool:
    """Says whether the test has hidden all the leased devices from its program."""
    obeyed = [name for name in DEVICE_VARIABLES if name in lease and name in env][:2]
    return not all(_is_device(env[name].partition(",")[0].strip()) for name in obeyed)


def fit_resource_ids(
    env: MutableMapping[str, str],
    lease: Mapping[str, str],
    labels: Sequence[str],
    of_devices: Sequence[Want],
    words: Sequence[str],
    cwd: str,
) -> None:
    """Adapts the ids for a launcher that copies its CTest resource id into the lease's variable.

    Ids count from 0 within the lease, so the copy would name the machine's first device. Such a
    test gets what CTest itself would give it: it sees every device, and its ids are the machine's
    numbers for the leased ones.
    """
    lowest = next(filter(lease.__contains__, DEVICE_VARIABLES), "")
    if not (f"{_RESOURCE_GROUP}COUNT" in env and _copies_its_id(words, cwd, lowest)):
        return
    for name in env.keys() & {f"{_RESOURCE_GROUP}{w.group}_{w.type.upper()}" for w in of_devices}:
        env[name] = re.sub(r"(?<=id:)\d+", lambda id_: labels[int(id_[0])], env[name])
    if all(map(str.isdecimal, labels)):  # A MIG slice has no number, and is selected by its label.
        for name in DEVICE_VARIABLES:
            env.pop(name, None)
        env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID"  # Otherwise CUDA counts the fastest first.


def _copies_its_id(words: Sequence[str], cwd: str, variable: str) -> bool:
    """Says whether the command, or a file that it names, reads the ids and sets the variable."""
    words = [word for word in words if not re.fullmatch(rf"{variable}=[\w,-]*", word)]
    found = [_signs_in(os.fsencode(" ".join(words)), variable)]
    named = (os.path.join(cwd, word.rpartition("=")[2]) for word in " ".join(words).split())
    for path in filter(os.path.isfile, {*named, *(os.path.join(cwd, word) for word in words)}):
        found += _signs_in_file(path, os.path.getmtime(path), variable)
    return any(reads for reads, _ in found) and any(sets for _, sets in found)


@functools.lru_cache(maxsize=4096)
def _signs_in_file(path: str, _changed: float, variable: str) -> list[tuple[bool, bool]]:
    """Searches a file, and the files beside it that it names, since a script may include those."""
    signs, paths = [], [path]
    for each in paths:  # The list grows during the loop.
        try:
            with (
                open(each, "rb") as file,
                mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                signs.append(_signs_in(data, variable))
                if each == path and len(data) < _LARGEST_SCRIPT and data.find(b"\0", 0) < 0:
                    paths += _files_beside(path, data[:])
        except (OSError, ValueError):  # mmap raises ValueError for an empty file.
            pass
    return signs


def _files_beside(script: str, text: bytes) -> Iterator[str]:
    for name in set(re.findall(rb"[\w.+-]+\.(?:sh|bash|cmake|py|bat|cmd)\b", text)):
        yield os.path.join(os.path.dirname(script), os.fsdecode(name))


def _signs_in(text: bytes | mmap.mmap, variable: str) -> tuple[bool, bool]:
    """Says whether the text names the resource groups, and whether it may set the variable."""
    name, is_set, at = variable.encode(), False, -1
    while not is_set and (at := text.find(name, at + 1)) >= 0:
        is_set = not text[max(at - 5, 0) : at].endswith((b"$", b"${", b"$ENV{", b"%"))
    return text.find(_RESOURCE_GROUP.encode(), 0) >= 0, is_set
