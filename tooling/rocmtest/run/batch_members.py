"""The tests of one batch. Most may be riders, which have no job or order of their own."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from rocmtest.engine.backlog import Job
from rocmtest.engine.pool import Lease
from rocmtest.model import TestSpec
from rocmtest.run.tests import Order, Test


class Members:
    """Holds the tests of a batch, each under the name of its spec."""

    def __init__(
        self,
        orders: Sequence[tuple[Order, Job]],
        riders: Mapping[Job, Sequence[Test]],
        order_for: Callable[[Job, Lease], Order],
    ) -> None:
        (self.first, self._like), self._order_for = orders[0], order_for
        self.orders = {_spec(order.test).name: order for order, _ in orders}
        self.tests = {
            _spec(test).name: test
            for order, job in orders
            for test in (order.test, *riders.get(job, ()))
        }
        #: The jobs that the run has planned, each with the number of tests that it stands for.
        self.planned = {
            _spec(order.test).name: (job, 1 + len(riders.get(job, ()))) for order, job in orders
        }

    def specs(self) -> Iterator[TestSpec]:
        return map(_spec, self.tests.values())

    def order_of(self, name: str) -> Order:
        """Returns a test's order. For a rider, this first makes its job and its order."""
        if name not in self.orders:
            job = job_like(self._like, self.tests[name])
            self.orders[name] = self._order_for(job, self.first.lease)
        return self.orders[name]


def job_like(job: Job, rider: Test) -> Job:
    return Job(rider.id, rider, job.executor, job.needs, position=job.position, started=True)


def _spec(test: Test) -> TestSpec:
    assert test.spec
    return test.spec
