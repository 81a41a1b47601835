"""Orders tests as a serial ctest does, since a project may rely on that without knowing it."""

from collections.abc import Callable

from rocmtest.engine.ordering import prerequisites
from rocmtest.run.tests import Test


def in_ctests_order(tests: list[Test], cost_of: Callable[[Test], float]) -> list[Test]:
    """Puts the highest COST first, and moves each test's prerequisites to just before it."""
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
