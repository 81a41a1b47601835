"""Splits tests into shards of equal duration."""

import heapq
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rocmtest.distribute.durations import estimates
from rocmtest.errors import SchedulingError

MOST_SHARDS = 10_000
# Even a test that takes no time has a cost, or one shard would get all such tests.
_OVERHEAD_SECONDS = 0.01


def parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MOST_SHARDS:
        raise SchedulingError(f"--shard is {text!r}; give K/N with 1 <= K <= N <= {MOST_SHARDS}")
    return int(match[1]), int(match[2])


def split(
    tests: Sequence[str],
    count: int,
    durations: Mapping[str, float],
    families: Sequence[int] | None = None,
) -> dict[str, int]:
    """Each test's shard, from 1, whatever their order. Tests of one family stay together."""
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
