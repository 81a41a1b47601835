"""Leases slots, devices, locks and the whole machine, never blocking and never in part."""

import heapq
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rocmtest.engine.devices import Device
from rocmtest.engine.locks import Locks
from rocmtest.model import Needs
from rocmtest.process.account import core_numbers

_MACHINE = "machine"
CORES_PER_HEAVY_TEST = 4
#: How long other runs may stand in a test's way before it claims its turn. Taking turns at once
#: would leave a device idle at every change.
PATIENCE_SECONDS = 1.0


class Lease(NamedTuple):
    needs: Needs = Needs()
    #: Empty for a GPU test when too many devices have been retired; that test must fail.
    devices: tuple[Device, ...] = ()
    #: The machine-wide locks behind it.
    locks: tuple[str, ...] = ()
    slots: tuple[int, ...] = (0,)
    #: Whether the test may be moved if one of these devices turns out to be sick.
    movable: bool = False


class Pool:
    def __init__(
        self,
        devices: Sequence[Device],
        locks: Locks,
        *,
        slots: int,
        tests_per_gpu: int,
        heavy_slots: int,
    ) -> None:
        self.devices = list(devices)
        self.slots = slots
        self.free_slots = list(range(slots))
        self._locks = locks
        self._tests_per_gpu = tests_per_gpu
        self._heavy = _heavy_locks(heavy_slots, core_numbers())
        self._named: set[str] = set()
        #: Since when other runs have stood in the way of these needs.
        self._waiting: dict[Needs, float] = {}
        self._claimant: Needs | None = None
        self._machine_refused = False

    @property
    def refusals(self) -> int:
        """Grows whenever another run stands in the way."""
        return self._locks.refusals

    def capacity(self, needs: Needs) -> float:
        """How many tests with these needs could run at once."""
        limits = [1 if needs.locks else self.slots // self._slots_for(needs)]
        if needs.heavy:
            limits.append(len(self._heavy))
        if needs.devices:
            limits.append(self._tests_per_gpu)
        elif needs.gpus:
            limits.append(max(1, len(self.devices) * self._tests_per_gpu // needs.gpus))
        return min(limits)

    def lock_in_the_way(self, names: Iterable[str]) -> str:
        """One of these named locks that a test of this run holds, or nothing."""
        return next(filter(self._named.__contains__, names), "")

    def acquire(self, needs: Needs) -> Lease | None:
        refusals = self.refusals
        lease = self._try(needs)
        if not lease and self.refusals > refusals:
            self._wait_for_turn(needs)
        elif self._waiting:
            self._waiting.pop(needs, None)
            if lease or needs == self._claimant:
                self._locks.withdraw_claims()
                self._claimant = None
        return lease

    def stop_waiting(self) -> None:
        self._locks.withdraw_claims()
        self._waiting.clear()
        self._claimant = None

    def _wait_for_turn(self, needs: Needs) -> None:
        now = time.monotonic()
        overdue = now - self._waiting.setdefault(needs, now) >= PATIENCE_SECONDS
        if overdue and self._claimant in (None, needs):
            self._claimant = needs
            names = [device.lock for device in self._devices_for(needs)] if needs.gpus else []
            names += self._heavy if needs.heavy else []
            # A test that waits for a GPU need not hold up those that use none.
            self._locks.claim([*names, _MACHINE] if self._machine_refused else names)

    def _try(self, needs: Needs) -> Lease | None:
        width = self._slots_for(needs)
        if len(self.free_slots) < width or not self._named.isdisjoint(needs.locks):
            return None
        self._machine_refused = not self._locks.take(_MACHINE, shared=not needs.exclusive)
        if self._machine_refused:
            return None
        usable = self._devices_for(needs)
        count = needs.gpus if needs.gpus <= len(usable) else 0
        devices, held = self._take_devices(count, usable) if count else (), self._locks.held
        if needs.devices:  # in their own order, so that a repeat is the same
            devices = tuple(device for device in usable if device in devices)
        heavy = self._take(1, (n for n in self._heavy if not held[n])) if needs.heavy else []
        slots = tuple(heapq.heappop(self.free_slots) for _ in range(width))
        locks = (_MACHINE, *(device.lock for device in devices), *heavy)
        lease = Lease(needs, devices, locks, slots, movable=len(usable) > count)
        self._named.update(needs.locks)
        if len(devices) < count or (needs.heavy and not heavy):
            self.release(lease)
            return None
        return lease

    def release(self, lease: Lease) -> None:
        for name in lease.locks:
            self._locks.release(name)
        for slot in lease.slots:
            heapq.heappush(self.free_slots, slot)
        self._named.difference_update(lease.needs.locks)

    def retire(self, label: str) -> None:
        self.devices = [device for device in self.devices if device.label != label]

    def _slots_for(self, needs: Needs) -> int:
        return self.slots if needs.exclusive else min(needs.slots, self.slots)

    def _devices_for(self, needs: Needs) -> list[Device]:
        if not needs.devices:
            return self.devices
        return [device for device in self.devices if device.label in needs.devices]

    def _take_devices(self, count: int, devices: Sequence[Device]) -> tuple[Device, ...]:
        held, by_lock = self._locks.held, {device.lock: device for device in devices}
        least_used = sorted(by_lock, key=held.__getitem__)
        free = (name for name in least_used if held[name] < self._tests_per_gpu)
        return tuple(by_lock[name] for name in self._take(count, free))

    def _take(self, count: int, names: Iterable[str]) -> list[str]:
        taken: list[str] = []
        for name in names:
            if self._locks.take(name):
                taken.append(name)
            if len(taken) == count:
                break
        return taken


def _heavy_locks(count: int, cores: Sequence[int]) -> list[str]:
    """Named after cores, so that jobs which were given different ones do not take turns."""
    firsts = cores[::CORES_PER_HEAVY_TEST]
    return [f"heavy-{firsts[n % len(firsts)]}-{n // len(firsts)}" for n in range(count)]
