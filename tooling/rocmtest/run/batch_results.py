"""Makes the results of a batch that do not go through an executor."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from rocmtest.kinds.batching.shared import PASSED, Step
from rocmtest.model import Outcome, Result, name_for_id, pinned_id
from rocmtest.model.results import copier_of
from rocmtest.run import events
from rocmtest.run.batch_members import Members
from rocmtest.run.batch_process import BatchProcess, Observe
from rocmtest.run.context import Context
from rocmtest.run.results import result_of
from rocmtest.run.rules import Rules
from rocmtest.run.settle import settle
from rocmtest.run.tests import Observation, Order, Test


class BatchResults:
    def __init__(self, context: Context, rules: Rules, publish: events.Listener) -> None:
        self._context, self._rules, self._publish = context, rules, publish
        #: This counts the results of this round that were made as copies.
        self.copies = 0
        #: The id and the round of each program whose own fault has been reported.
        self._faulty: set[tuple[str, int]] = set()

    def without_plain_passes(
        self, members: Members, steps: Mapping[str, Step], observe: Observe, limit: float
    ) -> Iterator[tuple[str, Step]]:
        """Reports the riders that passed, as copies of one result, and yields all other tests."""
        copiers: dict[tuple[str, ...], Callable[..., Result] | None] = {}
        tests, orders, wants_output = (
            members.tests,
            members.orders,
            self._context.options.show_output,
        )
        for name, step in steps.items():
            test, (verdict, start, seconds) = tests[name], step
            if verdict is not PASSED or name in orders or wants_output or not (spec := test.spec):
                yield name, step
                continue
            if spec.labels not in copiers:
                like = self._result_of(replace(members.first, test=test), observe(name, step))
                copiers[spec.labels] = copier_of(like) if like.outcome is Outcome.PASSED else None
            if not (copy := copiers[spec.labels]):
                yield name, step
                continue
            title = spec.title and pinned_id(spec.title, test.needs.devices)
            share, self.copies = limit and seconds / limit, self.copies + 1
            self._publish(events.Finished(copy(test.id, title, start, seconds, share), test))

    def report_unconfirmed(self, order: Order, seen: Observation) -> None:
        self._publish(events.Finished(self._result_of(order, seen), order.test, seen))

    def has_failed(self, process: BatchProcess) -> bool:
        """Says whether a fault of the batch's program has been reported in this round."""
        return (_id_of_program(process), process.first.round) in self._faulty

    def fail_the_program(self, process: BatchProcess, seen: Observation) -> Result:
        first, spec, name = process.first, process.first.test.spec, _id_of_program(process)
        self._faulty.add((name, first.round))
        test = replace(self._rules.apply(Test(name, first.test.path, spec)), spec=None)
        result = self._result_of(replace(first, test=test), seen)
        # One of the program's cases is enough to repeat the fault.
        repeat = result.repeat and self._result_of(first, seen).repeat
        self._publish(events.Finished(replace(result, repeat=repeat), None, seen))
        return result

    def _result_of(self, order: Order, seen: Observation) -> Result:
        decision = settle(order, seen, self._context.options.required)
        return result_of(self._context, order, seen, decision, ())


def _id_of_program(process: BatchProcess) -> str:
    """Returns the id under which a fault of the whole program is reported.

    That is the id of the group of its cases. The one-case tests of a CTest tree have no such group,
    so the program's name is added.
    """
    test = process.first.test
    is_ctests = test.spec and test.spec.kind == "ctest"
    own = f"::{name_for_id(process.program.name)}" if is_ctests else ""
    return test.id.rpartition("::")[0] + own
