"""Leases devices, heavy slots and the whole machine, never waiting and never in part."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rocmtest.config.rules import Needs
from rocmtest.engine.devices import Device
from rocmtest.engine.locks import Locks

_MACHINE = "machine"


class Lease(NamedTuple):
    #: Empty for a GPU test when too many devices have been retired; that test must fail.
    devices: tuple[Device, ...] = ()
    locks: tuple[str, ...] = ()
    exclusive: bool = False
    #: Whether the test could be moved if one of these devices turns out to be sick.
    movable: bool = False
    #: Whether it has been. That happens only once, or one test could make every device sick.
    moved: bool = False


class Pool:
    def __init__(
        self, devices: Sequence[Device], locks: Locks, *, tests_per_gpu: int, heavy_slots: int
    ) -> None:
        self.devices = list(devices)
        self._locks = locks
        self._tests_per_gpu = tests_per_gpu
        self._heavy = [f"heavy-{number}" for number in range(heavy_slots)]
        self._exclusive = False

    @property
    def refusals(self) -> int:
        """Grows whenever another run stands in the way."""
        return self._locks.refusals

    def capacity(self, needs: Needs) -> float:
        """How many tests with these needs could run at once."""
        limits = [1.0 if needs.exclusive else float("inf")]
        if needs.heavy:
            limits.append(len(self._heavy))
        if needs.gpus:
            limits.append(max(1, len(self.devices) * self._tests_per_gpu // needs.gpus))
        return min(limits)

    def acquire(self, needs: Needs) -> Lease | None:
        held = self._locks.held
        if self._exclusive or (needs.exclusive and held[_MACHINE]):
            return None
        if not self._locks.take(_MACHINE, shared=not needs.exclusive):
            return None
        count = needs.gpus if needs.gpus <= len(self.devices) else 0
        by_lock = {device.lock: device for device in self.devices}
        least_used = sorted(by_lock, key=held.__getitem__)
        gpus = self._take(count, (name for name in least_used if held[name] < self._tests_per_gpu))
        slots = self._take(needs.heavy, (name for name in self._heavy if not held[name]))
        lease = Lease(
            tuple(by_lock[name] for name in gpus),
            (_MACHINE, *gpus, *slots),
            needs.exclusive,
            movable=len(self.devices) > count,
        )
        if len(gpus) < count or len(slots) < needs.heavy:
            self.release(lease)
            return None
        self._exclusive = needs.exclusive
        return lease

    def release(self, lease: Lease) -> None:
        for name in lease.locks:
            self._locks.release(name)
        if lease.exclusive:
            self._exclusive = False

    def retire(self, label: str) -> None:
        self.devices = [device for device in self.devices if device.label != label]

    def _take(self, count: int, names: Iterable[str]) -> list[str]:
        taken: list[str] = []
        for name in names if count else ():
            if self._locks.take(name):
                taken.append(name)
            if len(taken) == count:
                break
        return taken
