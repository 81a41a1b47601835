"""Leases slots, devices, locks and the whole machine.

It never blocks, and grants all or nothing.
"""

import heapq
import time
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from rocmtest.engine.devices import Device
from rocmtest.engine.locks import Locks
from rocmtest.engine.shares import WHOLE, Ledger, Placement, Shares, why_never
from rocmtest.model import Needs
from rocmtest.model.resources import Allotment
from rocmtest.process.account import core_numbers

_MACHINE = "machine"
CORES_PER_HEAVY_TEST = 4
#: A test claims its turn after other runs have blocked it for this long. Taking turns at once would
#: leave a device idle at every change.
PATIENCE_SECONDS = 1.0
_NOWHERE = Placement()


class Lease(NamedTuple):
    needs: Needs = Needs()
    #: This is empty for a GPU test if too many devices have been retired. That test must fail.
    devices: tuple[Device, ...] = ()
    #: The machine-wide locks that the lease holds.
    locks: tuple[str, ...] = ()
    slots: tuple[int, ...] = (0,)
    #: Whether the test may be moved if one of these devices turns out to be sick.
    movable: bool = False
    shares: Shares = ()
    #: This is what each of the test's resource requests was given. It is None if the test gets no
    #: CTest resource variables.
    allotted: tuple[Allotment, ...] | None = None
    #: This says why its resource requests can never be met. The lease then has no resources, and
    #: the test must fail.
    refusal: str = ""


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
        #: Whether a test goes to the fullest device that has room, and not to the emptiest.
        self.packs_tightly = False
        self._locks = locks
        self._ledger = Ledger(tests_per_gpu)
        self._heavy = _heavy_locks(heavy_slots, core_numbers())
        self._named: set[str] = set()
        #: This records since when other runs have blocked these needs.
        self._waiting: dict[Needs, float] = {}
        self._claimant: Needs | None = None
        #: These needs found no room beside this run's own tests, and no test has ended since.
        self._no_room: set[Needs] = set()
        self._machine_refused = False

    @property
    def refusals(self) -> int:
        """Counts how often another run has held a lock that this run wanted."""
        return self._locks.refusals

    def capacity(self, needs: Needs) -> float:
        """Returns how many tests with these needs could run at once."""
        limits = [1 if needs.locks else self.slots // max(self._slots_for(needs), 1)]
        limits += self._ledger.limits_of_others(needs)
        if needs.heavy:
            limits.append(len(self._heavy))
        if needs.gpus:
            limits.append(sum(WHOLE // part for part in self._parts(needs)) // needs.gpus)
        return max(min(limits), 1)

    def part_of_a_device(self, needs: Needs) -> float:
        """Returns the part of a GPU that a test takes, from 0 for none to 1 for all of it."""
        return min(max(self._parts(needs), default=0) / WHOLE, 1.0)

    def lock_in_the_way(self, names: Iterable[str]) -> str:
        """Returns one of these named locks that a test of this run holds, or an empty string."""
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
            names = [device.lock for device in self._devices_for(needs)]
            names += self._heavy if needs.heavy else []
            # A test that waits for a GPU need not hold up those that use none.
            self._locks.claim([*names, _MACHINE] if self._machine_refused else names)

    def _try(self, needs: Needs) -> Lease | None:
        width = self._slots_for(needs)
        if len(self.free_slots) < width or not self._named.isdisjoint(needs.locks):
            return None
        if self._no_room and needs in self._no_room:
            return None
        # A lease without a slot runs nothing, so it does not lock the machine.
        locks = [_MACHINE] if width else []
        self._machine_refused = bool(width) and not self._locks.take(
            _MACHINE, shared=not needs.exclusive
        )
        if self._machine_refused:
            return None
        usable, held = self._devices_for(needs), self._locks.held
        placed, refusal = self._place(needs, usable)
        devices, shares, allotted = placed or _NOWHERE
        heavy = self._take(1, (n for n in self._heavy if not held[n])) if needs.heavy else []
        slots = tuple(heapq.heappop(self.free_slots) for _ in range(width))
        locks += (*(device.lock for device in devices), *heavy)
        movable = len(usable) > len(devices)
        lease = Lease(needs, devices, tuple(locks), slots, movable, shares, allotted, refusal)
        self._named.update(needs.locks)
        self._ledger.hold(shares)
        if not placed or (needs.heavy and not heavy):
            self._give_back(lease)
            return None
        return lease

    def release(self, lease: Lease) -> None:
        """Gives back what the lease itself holds.

        It may also name devices that another one holds.
        """
        self._give_back(lease)
        self._no_room.clear()

    def _give_back(self, lease: Lease) -> None:
        for name in lease.locks:
            self._locks.release(name)
        for slot in lease.slots:
            heapq.heappush(self.free_slots, slot)
        self._ledger.release(lease.shares)
        self._named.difference_update(lease.needs.locks)

    def is_claimed(self, lease: Lease) -> bool:
        """Says whether another run is waiting for anything that the lease holds."""
        return any(map(self._locks.is_claimed, lease.locks))

    def retire(self, label: str) -> None:
        self.devices = [device for device in self.devices if device.label != label]
        self._no_room.clear()

    def _slots_for(self, needs: Needs) -> int:
        return self.slots if needs.exclusive else min(needs.slots, self.slots)

    def _devices_for(self, needs: Needs) -> list[Device]:
        return self._ledger.suitable(needs, self.devices) if needs.gpus else []

    def _parts(self, needs: Needs) -> list[int]:
        return [self._ledger.part(needs, device) for device in self._devices_for(needs)]

    def _place(self, needs: Needs, usable: list[Device]) -> tuple[Placement | None, str]:
        """Places a test and takes its devices' locks.

        The placement is None if the test must wait. It is empty if the test could never start.
        """
        if not (needs.gpus or needs.resource_file):
            return _NOWHERE, ""
        if refusal := why_never(needs, usable):
            return _NOWHERE, refusal
        if needs.gpus > len(usable) and not (needs.wants and needs.resource_file):
            return _NOWHERE, ""
        if not (placed := self._ledger.place(needs, usable, self.packs_tightly)):
            self._no_room.add(needs)
        while placed:
            names = [device.lock for device in placed.devices]
            if (taken := self._take(len(names), names)) == names:
                return placed, ""
            for name in taken:
                self._locks.release(name)
            usable = [each for each in usable if each.lock in taken or each.lock not in names]
            placed = self._ledger.place(needs, usable, self.packs_tightly)
        return None, ""

    def _take(self, count: int, names: Iterable[str]) -> list[str]:
        taken: list[str] = []
        for name in names:
            if self._locks.take(name):
                taken.append(name)
            if len(taken) == count:
                break
        return taken


def _heavy_locks(count: int, cores: Sequence[int]) -> list[str]:
    """Names the locks after cores, so that CI jobs on different cores do not block each other."""
    firsts = cores[::CORES_PER_HEAVY_TEST]
    return [f"heavy-{firsts[n % len(firsts)]}-{n // len(firsts)}" for n in range(count)]
