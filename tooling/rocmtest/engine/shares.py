"""Tracks how full each GPU and other resource is, and finds where a test would fit.

Slots of a resource file, bytes of memory and --tests-per-gpu all become parts of one whole, so
tests that state their needs in different ways can share a device.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from rocmtest.engine.devices import Device
from rocmtest.engine.packing import pack
from rocmtest.model import Needs
from rocmtest.model.resources import Allotment, ResourceFile, Supply, Want

#: This is one whole device. It is so large that rounding a slot or a byte down never makes room for
#: another test.
WHOLE = 1 << 128
_NO_SUPPLY = Supply({}, {})
#: A device's label, or the file, the type and the id of another resource.
_Name = str | tuple[ResourceFile | None, str, str]
#: The part of each device, and the slots of each other resource, that a test holds.
Shares = tuple[tuple[_Name, int], ...]


class Placement(NamedTuple):
    devices: tuple[Device, ...] = ()
    shares: Shares = ()
    #: This is None if the test gets no CTest resource variables.
    allotted: tuple[Allotment, ...] | None = None


class Ledger:
    def __init__(self, tests_per_gpu: int) -> None:
        self._tests_per_gpu = tests_per_gpu
        self._used: Counter[_Name] = Counter()

    def hold(self, shares: Shares) -> None:
        for name, amount in shares:
            self._used[name] += amount

    def release(self, shares: Shares) -> None:
        for name, amount in shares:
            self._used[name] -= amount

    def suitable(self, needs: Needs, devices: Sequence[Device]) -> list[Device]:
        """Returns the devices of which the test could have a part."""
        on_devices = _by_type(needs)[0]
        listed = {label for kind in on_devices for label in _supply(needs).devices[kind]}
        # An entry's `gpus` may ask for more than its resource groups do.
        any_will_do = needs.gpus > sum(map(len, on_devices.values()))
        return [
            device
            for device in devices
            if (not needs.devices or device.label in needs.devices)
            and (any_will_do or device.label in listed)
            and _memory_part(needs, device) <= WHOLE
        ]

    def part(self, needs: Needs, device: Device) -> int:
        """Returns the largest part of this device that one of the test's processes takes."""
        parts = [
            want.slots * (WHOLE // slots)
            for kind, wants in _by_type(needs)[0].items()
            if (slots := _supply(needs).devices[kind].get(device.label))
            for want in wants
        ]
        return max([*parts, _memory_part(needs, device)]) or WHOLE // self._tests_per_gpu

    def limits_of_others(self, needs: Needs) -> Iterable[int]:
        """Yields about how many such tests each resource type other than GPUs has room for."""
        for kind, wants in _by_type(needs)[1].items():
            slots = sum(_supply(needs).others.get(kind, {}).values())
            yield slots // max(sum(want.slots for want in wants), 1)

    def place(
        self, needs: Needs, devices: Sequence[Device], tightly: bool = False
    ) -> Placement | None:
        """Returns where the test fits now among these suitable devices. It holds nothing yet."""
        on_devices, on_others = _by_type(needs)
        #: For each type, the id or the label that each of its wants gets.
        given: dict[str, list[str]] = {}
        others: Counter[_Name] = Counter()
        for kind, wants in on_others.items():
            file, slots = needs.resource_file, _supply(needs).others.get(kind, {})
            room = {id_: count - self._used[file, kind, id_] for id_, count in slots.items()}
            if (chosen := pack([want.slots for want in wants], room)) is None:
                return None
            given[kind] = chosen
            for want, id_ in zip(wants, chosen, strict=True):
                others[file, kind, id_] += want.slots
        sign = -1 if tightly else 1
        ranked = sorted(devices, key=lambda device: sign * self._used[device.label])
        # Several groups must then fit on one device, as a program can use only one MIG slice.
        choices = [[device] for device in ranked] if needs.gpus == 1 else [ranked]
        for choice in choices:
            if (parts := self._parts(needs, on_devices, choice, given)) is not None:
                order = devices if needs.devices else choice  # A repeat gets the same order.
                taken = tuple(device for device in order if device.label in parts)
                shares = (*parts.items(), *others.items())
                return Placement(taken, shares, _allotted(needs, taken, given))
        return None

    def _parts(
        self,
        needs: Needs,
        on_devices: Mapping[str, Sequence[Want]],
        devices: Sequence[Device],
        given: dict[str, list[str]],
    ) -> dict[str, int] | None:
        """Returns the part of each device that the test would take, and adds its choices to
        `given`.
        """
        free = {device.label: WHOLE - self._used[device.label] for device in devices}
        memory = {device.label: _memory_part(needs, device) for device in devices}
        parts: dict[str, int] = {}
        for kind, wants in on_devices.items():
            slots = _supply(needs).devices[kind]
            fitting = (label for label in free if slots.get(label) and memory[label] <= free[label])
            room = {label: free[label] // (WHOLE // slots[label]) for label in fitting}
            if (chosen := pack([want.slots for want in wants], room)) is None:
                return None
            given[kind], taken = chosen, Counter[str]()
            for want, label in zip(wants, chosen, strict=True):
                taken[label] += want.slots * (WHOLE // slots[label])
            # Two types on one device are two measures of the same use.
            parts |= {k: max(part, parts.get(k, 0), memory[k]) for k, part in taken.items()}
        groups = sum(map(len, on_devices.values()))
        wanted = needs.gpus if needs.devices else len(parts) + needs.gpus - groups
        for device in (device for device in devices if device.label not in parts):
            if len(parts) >= wanted:
                break
            if (part := self.part(needs, device)) <= free[device.label]:
                parts[device.label] = part
        return parts if len(parts) >= wanted else None


def why_never(needs: Needs, devices: Sequence[Device]) -> str:
    """Returns why the resource file could not satisfy the test even if all devices were idle."""
    if not (needs.wants and (file := needs.resource_file)):
        return ""
    if not file.supply:
        return f"not run, since no fixture has generated the resource file {file.path}"
    if Ledger(1).place(needs, devices):
        return ""
    in_pool, causes = {device.label for device in devices}, []
    for kind in dict.fromkeys(want.type for want in needs.wants):
        listed = file.supply.devices.get(kind, {}).items()
        has = [f"{slots} on GPU {label}" for label, slots in listed if label in in_pool]
        has += [f"{slots} on {id_}" for id_, slots in file.supply.others.get(kind, {}).items()]
        wanted = " + ".join(str(want.slots) for want in needs.wants if want.type == kind)
        causes.append(f"{wanted} slots of {kind}, and this run has {', '.join(has) or 'none'}")
    return f"insufficient resources in {file.path}: it asks for {'; for '.join(causes)}"


def _supply(needs: Needs) -> Supply:
    return (needs.resource_file and needs.resource_file.supply) or _NO_SUPPLY


def _by_type(needs: Needs) -> tuple[dict[str, list[Want]], dict[str, list[Want]]]:
    """Divides a test's requests into those for GPUs and the others. Without a file it has none."""
    on_devices, on_others = defaultdict[str, list[Want]](list), defaultdict[str, list[Want]](list)
    supply = _supply(needs)
    for want in () if supply is _NO_SUPPLY else needs.wants:
        (on_devices if want.type in supply.devices else on_others)[want.type].append(want)
    return on_devices, on_others


def _memory_part(needs: Needs, device: Device) -> int:
    """Returns the part of the device's memory that a test needs, or 0 if either is unknown."""
    return needs.gpu_memory * (WHOLE // device.memory) if device.memory else 0


def _allotted(
    needs: Needs, devices: Sequence[Device], given: Mapping[str, Sequence[str]]
) -> tuple[Allotment, ...] | None:
    """Returns the ids for the test's requests.

    GPU ids start at 0, since a lease hides the others.
    """
    if (supply := _supply(needs)) is _NO_SUPPLY:  # Too few devices are then shared.
        in_turn = enumerate(needs.wants if devices else ())
        return tuple(Allotment(want, str(n % len(devices)), True) for n, want in in_turn) or None
    numbers = {device.label: str(number) for number, device in enumerate(devices)}
    ids = {kind: iter(each) for kind, each in given.items()}
    return tuple(
        Allotment(want, numbers[next(ids[want.type])], True)
        if want.type in supply.devices
        else Allotment(want, next(ids[want.type]))
        for want in needs.wants
    )
