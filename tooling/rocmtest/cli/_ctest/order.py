"""The order in which ctest starts tests one by one, on which a project may rely unknowingly."""

from collections.abc import Callable

from rocmtest.engine.ordering import prerequisites
from rocmtest.run.tests import Test


def in_ctests_order(tests: list[Test], cost_of: Callable[[Test], float]) -> list[Test]:
    """The costliest come first, and what a test waits for is moved to just before it."""
    waits = prerequisites([test.relations for test in tests])
    to_visit = sorted(range(len(tests)), key=lambda index: -cost_of(tests[index]))[::-1]
    opened, order = set[int](), dict[int, None]()
    while to_visit:
        if (index := to_visit[-1]) in opened or index not in waits:
            order[to_visit.pop()] = None
        else:
            opened.add(index)
            to_visit += sorted(waits[index].after - opened, reverse=True)
    return [tests[index] for index in order]
