"""Tracks the tests that wait for workers of one birth, so that few fixtures are made twice."""

from collections import Counter, defaultdict

from rocmtest.run.tests import Test


class Waiting:
    def __init__(self) -> None:
        #: This has every test that has ever waited here, by its id.
        self.tests: dict[str, Test] = {}
        self.count = 0
        self.in_group: Counter[str] = Counter()
        self._in_scope: dict[str, dict[str, Test]] = defaultdict(dict)

    def add(self, test: Test) -> None:
        self.tests[test.id] = test
        self.count += 1
        self.in_group[test.group] += 1
        for scope in test.item.scopes:
            self._in_scope[scope][test.id] = test

    def remove(self, test: Test) -> Test | None:
        """Removes a test, and returns the waiting test that shares the most fixtures with it."""
        self.count -= 1
        self.in_group[test.group] -= 1
        nearest = None
        for scope in test.item.scopes:
            self._in_scope[scope].pop(test.id, None)
            nearest = next(reversed(self._in_scope[scope].values()), nearest)
        return nearest
