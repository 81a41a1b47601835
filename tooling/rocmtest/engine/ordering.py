"""Works out from the tests' relations which other tests a selection needs, and their order.

A test is an index into a list of relations. The list has None for a test without any.
"""

import heapq
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from rocmtest.errors import SchedulingError
from rocmtest.model import Relations

Tests = Sequence[Relations | None]


class Prerequisites(NamedTuple):
    #: These tests must have ended first.
    after: frozenset[int]
    #: These are the ones among them that must not have failed.
    setups: frozenset[int]


def _by_name(tests: Tests, names_of: Callable[[Relations], Iterable[str]]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for index, relations in enumerate(tests):
        for name in names_of(relations) if relations else ():
            found[name].append(index)
    return found


def fixture_tests(selected: Tests, candidates: Tests) -> list[int]:
    """Returns the candidates that set up or clean up the selected tests' fixtures, recursively."""
    providers = _by_name(candidates, lambda each: (*each.sets_up, *each.cleans_up))
    wanted = [name for each in selected if each for name in each.requires]
    found: set[int] = set()
    while wanted:
        for index in providers.pop(wanted.pop(), ()):
            found.add(index)
            wanted += relations.requires if (relations := candidates[index]) else ()
    return sorted(found)


def with_all_they_need(tests: Tests, chosen: Iterable[int]) -> set[int]:
    """Returns the chosen tests with their fixtures and dependencies, however indirect."""
    named = _by_name(tests, lambda each: [each.name])
    setups = _by_name(tests, lambda each: each.sets_up)
    cleanups = _by_name(tests, lambda each: each.cleans_up)
    found, wanted = set[int](), list(chosen)
    while wanted:
        if (index := wanted.pop()) not in found:
            found.add(index)
            if own := tests[index]:
                wanted += (i for name in own.requires for i in setups.pop(name, ()))
                used = (*own.requires, *own.sets_up)
                wanted += (i for name in used for i in cleanups.pop(name, ()))
                # A cleanup comes after all its fixture's users, but needs none of them.
                after = () if own.cleans_up else own.after
                wanted += (i for name in after for i in named.pop(name, ()))
    return found


def prerequisites(tests: Tests) -> dict[int, Prerequisites]:
    """Returns the prerequisites of each test that has any."""
    named = _by_name(tests, lambda each: [each.name])
    setups = _by_name(tests, lambda each: each.sets_up)
    users = _by_name(tests, lambda each: (*each.sets_up, *each.requires))
    found = {}
    for index, relations in enumerate(tests):
        if relations:
            own_setups = frozenset(i for name in relations.requires for i in setups[name])
            after = {i for name in relations.after for i in named[name]} | own_setups
            after |= {i for name in relations.cleans_up for i in users[name]}
            if after := after - {index}:
                found[index] = Prerequisites(frozenset(after), own_setups - {index})
    return found


def in_running_order(names: Sequence[str], waits: dict[int, Prerequisites]) -> list[int]:
    """Keeps the given order, except that a test is moved behind those that it waits for."""
    left = {index: len(each.after) for index, each in waits.items()}
    followers = defaultdict(list)
    for index, each in waits.items():
        for earlier in each.after:
            followers[earlier].append(index)
    ready, order = [index for index in range(len(names)) if index not in left], []
    while ready:
        order.append(heapq.heappop(ready))
        for index in followers.get(order[-1], ()):
            left[index] -= 1
            if not left[index]:
                heapq.heappush(ready, index)
    if stuck := [names[index] for index, count in left.items() if count]:
        raise SchedulingError(f"these tests wait for one another: {', '.join(stuck[:10])}")
    return order


def families(tests: Tests) -> list[int]:
    """Returns a number for each test. Tests that are related, however distantly, share one."""
    family = list(range(len(tests)))

    def head(index: int) -> int:
        while family[index] != index:
            family[index] = index = family[family[index]]
        return index

    for index, each in prerequisites(tests).items():
        for earlier in each.after:
            family[head(earlier)] = head(index)
    return [head(index) for index in range(len(tests))]
