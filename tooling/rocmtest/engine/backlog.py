"""The tests that have not started, and which of them should start next."""

from collections import defaultdict, deque
from collections.abc import Sequence

from rocmtest.config.rules import Needs
from rocmtest.engine.pool import Lease, Pool


class Backlog:
    """Tests are indices. Those with equal needs share a queue, so a choice takes constant time."""

    def __init__(self, needs: Sequence[Needs], seconds: Sequence[float], pool: Pool) -> None:
        self._needs, self._seconds, self._pool = needs, seconds, pool
        self._queues: dict[Needs, deque[int]] = defaultdict(deque)
        self._work: dict[Needs, float] = defaultdict(float)
        for test in sorted(range(len(needs)), key=lambda test: (seconds[test], -test)):
            self.put_first(test)

    def __bool__(self) -> bool:
        return bool(self._queues)

    def put_first(self, test: int) -> None:
        self._queues[self._needs[test]].appendleft(test)
        self._work[self._needs[test]] += self._seconds[test]

    def take(self, workers: int, most: int = 1) -> list[tuple[int, Lease]]:
        """The most urgent test whose needs can be met now, or up to `most` that need nothing."""
        for needs in sorted(self._queues, key=lambda n: self._urgency(n, workers), reverse=True):
            queue, taken = self._queues[needs], list[tuple[int, Lease]]()
            # Towards the end they go one by one, so that all workers finish together.
            wanted = 1 if any(needs) else max(1, min(most, len(queue) // (4 * workers)))
            while len(taken) < wanted and (lease := self._pool.acquire(needs)):
                self._work[needs] -= self._seconds[queue[0]]
                taken.append((queue.popleft(), lease))
            if not queue:
                del self._queues[needs]
            if taken:
                return taken
        return []

    def _urgency(self, needs: Needs, workers: int) -> tuple[bool, int, float]:
        """The longest test first, unless a queue for something scarce will take longer still.

        Tests that want much at once go ahead of all, while it is still free.
        """
        longest = self._seconds[self._queues[needs][0]]
        capacity = self._pool.capacity(needs)
        queue_time = self._work[needs] / capacity if capacity < workers else 0.0
        return needs.exclusive, max(needs.gpus, 1), max(longest, queue_time)
