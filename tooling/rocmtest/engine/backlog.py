"""The tests that are ready to start, and which of them should start next."""

import heapq
import itertools
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from rocmtest.engine.pool import Lease, Pool
from rocmtest.model import Needs


@dataclass(eq=False, slots=True)
class Job:
    """A test as the dispatcher sees it."""

    id: str
    #: The run's own object for the test.
    test: Any
    executor: "Capacity"
    needs: Needs
    #: How long it is expected to take.
    seconds: float = 1.0
    #: Whether `seconds` comes from an earlier run.
    is_timed: bool = False
    #: A higher priority starts first. It is usually the time from the job's start to the end of all
    #: jobs that wait for it.
    priority: float = 0.0
    #: Its place among tests of equal priority.
    position: int = 0
    #: Tests of one group are best run by a worker that has run one already.
    group: str = ""
    followers: tuple["Job", ...] = ()
    #: How many other jobs it still waits for.
    waits_for: int = 0
    #: The fixture tests that must not have failed.
    setups: tuple["Job", ...] = ()
    #: If the job cleans up a fixture, these are the jobs that it cleans up after.
    tidies: tuple["Job", ...] = ()
    #: If the job leads a batch, this is the id of the test that is running in it.
    current: str = ""
    #: When that test began, on the monotonic clock.
    current_since: float = 0.0
    started: bool = False
    failed: bool = False


class Capacity:
    """What the backlog must know of an executor: whether it could start a job now."""

    def has_room(self) -> bool:
        return True

    def lease_for(self, job: Job, pool: Pool) -> Lease | None:
        """Returns a lease, or None if the job cannot start yet. With a lease it starts at once."""
        return pool.acquire(job.needs)


@dataclass(eq=False)
class _Queue:
    """Jobs with the same needs, so that if one of them cannot start, none can."""

    needs: Needs
    group: str
    #: How much of a device each of them takes, from 0 to 1.
    part: float
    #: How many of them could run at once.
    capacity: float
    jobs: list[tuple[float, int, Job]] = field(default_factory=list)
    seconds: float = 0.0
    #: This identifies the queue's one valid entry in the ranking.
    version: int = -1


_Urgency = tuple[bool, int, float, float, float, int]
_Rank = tuple[_Urgency, int, _Queue]


class Backlog:
    """Holds the waiting jobs. Choosing one takes time by the number of queues, not of tests."""

    def __init__(self, pool: Pool, *, in_order: bool = False) -> None:
        """With `in_order`, only a job's position counts, and none overtakes another."""
        self._pool, self._in_order = pool, in_order
        self._queues: dict[tuple[Capacity, Needs, str], _Queue] = {}
        #: There is one ranking for each executor, named lock that last blocked the queue (if any),
        #: and part of a device. A queue that waits for a lock is not looked at again until the lock
        #: is free.
        self._rankings: dict[tuple[Capacity, str, float], list[_Rank]] = defaultdict(list)
        #: This counts the queues for each nonzero part of a device.
        self._parts: Counter[float] = Counter()
        #: This is how long all the waiting jobs together would occupy one device.
        self._device_seconds = 0.0
        self._versions = itertools.count()

    def __bool__(self) -> bool:
        return bool(self._queues)

    def add(self, job: Job) -> None:
        key = job.executor, job.needs, job.group
        if not (queue := self._queues.get(key)):
            part, capacity = self._pool.part_of_a_device(job.needs), self._pool.capacity(job.needs)
            queue = self._queues[key] = _Queue(job.needs, job.group, part, capacity)
            self._count_queue(part, 1)
        heapq.heappush(queue.jobs, (0.0 if self._in_order else -job.priority, job.position, job))
        queue.seconds += job.seconds
        self._device_seconds += job.seconds * queue.part * job.needs.gpus
        self._rank(job.executor, queue)

    def take(self) -> tuple[Job, Lease] | None:
        """Returns the most urgent job whose needs can be met now, with its lease."""
        in_the_way, passed_over = self._pool.lock_in_the_way, []
        for key in [key for key, ranks in self._rankings.items() if not ranks]:
            del self._rankings[key]
        rankings = [
            ranks
            for (executor, lock, _), ranks in self._rankings.items()
            if executor.has_room() and not (lock and in_the_way([lock]))
        ]
        heads = sorted((self._urgency(ranks[0]), n) for n, ranks in enumerate(rankings))
        largest = max(self._parts, default=0.0)
        try:
            while heads:
                ranks = rankings[number := heapq.heappop(heads)[1]]
                _, version, queue = rank = heapq.heappop(ranks)
                if ranks:
                    heapq.heappush(heads, (self._urgency(ranks[0]), number))
                if version != queue.version:
                    continue
                job = queue.jobs[0][2]
                if not self._in_order and (lock := in_the_way(job.needs.locks)):
                    heapq.heappush(self._rankings[job.executor, lock, queue.part], rank)
                    continue
                # Small tests that spread over all devices would leave none for a larger one.
                self._pool.packs_tightly = queue.part < largest and not self._in_order
                if lease := job.executor.lease_for(job, self._pool):
                    self._remove_first(queue)
                    return job, lease
                passed_over.append((ranks, rank))
                if self._in_order:
                    break
            return None
        finally:
            for ranks, rank in passed_over:
                heapq.heappush(ranks, rank)

    def take_like(self, job: Job, is_enough: Callable[[Job], bool]) -> list[Job]:
        """Returns the job and the next ones in its queue, until `is_enough` accepts one."""
        taken, queue = [job], self._queues.get((job.executor, job.needs, job.group))
        while queue and queue.jobs and not is_enough(taken[-1]):
            taken.append(self._remove_first(queue, rank=False))
        if queue and queue.jobs:
            self._rank(job.executor, queue)
        return taken

    def drain(self) -> Iterator[Job]:
        for queue in list(self._queues.values()):
            while queue.jobs:
                yield self._remove_first(queue)

    def _remove_first(self, queue: _Queue, *, rank: bool = True) -> Job:
        job = heapq.heappop(queue.jobs)[2]
        queue.seconds -= job.seconds
        self._device_seconds -= job.seconds * queue.part * job.needs.gpus
        if not queue.jobs:
            self._count_queue(queue.part, -1)
            queue.version = -1
            del self._queues[job.executor, job.needs, job.group]
        elif rank:
            self._rank(job.executor, queue)
        return job

    def _count_queue(self, part: float, sign: int) -> None:
        if part:
            self._parts[part] += sign
            if not self._parts[part]:
                del self._parts[part]

    def _urgency(self, rank: _Rank) -> _Urgency:
        """Returns a queue's urgency. Queues that take different parts of a GPU are ranked together.

        The largest parts go first, since small ones can fill the gaps. A test overtakes them only
        if it would outlast all of those queues.
        """
        urgency, _, queue = rank
        if len(self._parts) < 2 or not queue.part or self._in_order:
            return urgency
        is_shared, width, _, _, first, position = urgency
        queue_time = self._device_seconds / max(len(self._pool.devices), 1)
        return is_shared, width, min(first, -queue_time), -queue.part, first, position

    def _rank(self, executor: Capacity, queue: _Queue) -> None:
        """Ranks a queue by its longest test, or by its total time if it needs something scarce.

        Tests that need many resources at once go ahead of all others, while those are still free.
        """
        needs, first, pool = queue.needs, queue.jobs[0][2], self._pool
        queue_time = queue.seconds / queue.capacity if queue.capacity < pool.slots else 0.0
        width = max(needs.gpus, min(needs.slots, pool.slots))
        time = max(first.priority, queue_time)
        urgency = not needs.exclusive, -width, -time, 0.0, -first.priority, first.position
        if self._in_order:
            urgency = False, 0, 0.0, 0.0, 0.0, first.position
        queue.version = next(self._versions)
        heapq.heappush(self._rankings[executor, "", queue.part], (urgency, queue.version, queue))
