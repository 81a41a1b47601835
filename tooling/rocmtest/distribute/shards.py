"""Splits tests into shards of equal duration."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from rocmtest.distribute.durations import estimates
from rocmtest.engine.ordering import Tests, families, fixture_tests, with_all_they_need
from rocmtest.errors import SchedulingError
from rocmtest.model import Relations

MOST_SHARDS = 10_000
# Even a test that takes no time has a cost, or one shard would get all such tests.
_OVERHEAD_SECONDS = 0.01


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
        raise SchedulingError(f"--shard is {text!r}; give K/N with 1 <= K <= N <= {MOST_SHARDS}")
    return int(match[1]), int(match[2])


class Shard(NamedTuple):
    """The tests of one shard, as indices into the list of all shards' tests."""

    own: set[int]
    #: These fixture tests belong to no one shard. Every shard that needs them runs them.
    repeated: set[int]


def deal(
    tests: Sequence[str],
    relations: Tests,
    shard: tuple[int, int],
    durations: Mapping[str, float],
    *,
    shared_tree: bool = False,
) -> Shard:
    """Returns one shard's tests. Related tests stay together, but a common fixture is repeated."""
    number, count = shard
    repeated = _widely_needed(relations, count, shared_tree)
    dealt = [index for index in range(len(tests)) if index not in repeated]
    related = families([relations[index] for index in dealt])
    shard_of = split([tests[index] for index in dealt], count, durations, related)
    own = {index for index in dealt if shard_of[tests[index]] == number}
    if repeated:
        unneeded = repeated - with_all_they_need(relations, dealt) if number == 1 else set()
        own |= repeated & with_all_they_need(relations, own | unneeded)
    return Shard(own, repeated)


def _widely_needed(relations: Tests, count: int, shared_tree: bool) -> set[int]:
    """Returns the tests of each fixture that has more users than one shard's share of tests."""
    users = Counter(name for each in relations if each for name in set(each.requires))
    ordinary = sum(not (each and (each.sets_up or each.cleans_up)) for each in relations)
    common = [name for name, number in users.items() if number > max(ordinary / count, 1)]

    def tests_of(names: Sequence[str]) -> set[int]:
        own = fixture_tests([Relations("", requires=tuple(names))], relations)
        return with_all_they_need(relations, own)

    if shared_tree:  # One shard's cleanup would take away what another still uses.
        cleanups = {index for index, each in enumerate(relations) if each and each.cleans_up}
        common = [name for name in common if cleanups.isdisjoint(tests_of([name]))]
    return tests_of(common) if common else set()


def split(
    tests: Sequence[str],
    count: int,
    durations: Mapping[str, float],
    families: Sequence[int] | None = None,
) -> dict[str, int]:
    """Returns each test's shard, counted from 1. Tests of one family stay together.

    The answer does not depend on the order of the tests.
    """
    family_of = dict(zip(tests, families or range(len(tests)), strict=True))
    names, members = sorted(family_of), defaultdict(list)
    for name, seconds in zip(names, estimates(names, durations), strict=True):
        members[family_of[name]].append((name, seconds))
    sizes = ((sum(seconds for _, seconds in each), each) for each in members.values())
    loads = [(0.0, shard) for shard in range(1, count + 1)]
    shard_of: dict[str, int] = {}
    for seconds, family in sorted(sizes, reverse=True):
        load, shard = loads[0]
        shard_of |= {name: shard for name, _ in family}
        heapq.heapreplace(loads, (load + seconds + _OVERHEAD_SECONDS * len(family), shard))
    return shard_of
