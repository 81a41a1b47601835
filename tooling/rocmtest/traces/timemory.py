"""Reads timemory's JSON profiles, flat or as a tree, into rows."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from rocmtest.traces.files import StrPath, load_json, shaped_as

__all__ = ["Profile", "ProfileRow", "read_timemory"]

ROOT_KEY = "timemory"
# `|0>>> main`, `|1>>>   |_child`, and with MPI `|rank|thread>>> main`.
_PREFIX = re.compile(r"(?:\|(?:\d+\|)?(\d+)?)?>>> (?: *\|_)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class ProfileRow:
    """One call path. `thread` is None where the file merges threads; `value` is inclusive."""

    metric: str
    rank: int
    thread: int | None
    name: str
    depth: int
    count: int
    value: float | None
    unit: str


@dataclass(frozen=True)
class Profile:
    source: str
    rows: Sequence[ProfileRow] = field(repr=False)


def read_timemory(path: StrPath) -> Profile:
    return parse_timemory(path, load_json(path))


def parse_timemory(path: StrPath, document: Any) -> Profile:
    with shaped_as(path, "timemory JSON"):
        metrics = document[ROOT_KEY].items()
        return Profile(str(path), [row for name, data in metrics for row in _rows(name, data)])


def _rows(metric: str, data: Any) -> Iterator[ProfileRow]:
    def row(rank: int, thread: int | None, name: str, depth: int, entry: Any) -> ProfileRow:
        value = entry.get("repr_data")
        value = float(value) if isinstance(value, int | float) else None
        count, unit = int(entry["laps"]), str(data.get("unit_repr", ""))
        return ProfileRow(
            metric.lower(), rank, thread, name.strip(), int(depth), count, value, unit
        )

    if "ranks" in data:
        for position, rank in enumerate(data["ranks"]):
            for node in rank["graph"]:
                prefix = _PREFIX.fullmatch(node["prefix"])
                thread, name = prefix.groups() if prefix else (None, node["prefix"])
                number, thread = int(rank.get("rank", position)), int(thread) if thread else None
                yield row(number, thread, name, node["depth"], node["entry"])
        return
    for rank, roots in enumerate(data["mpi"] if "mpi" in data else data["graph"]):
        for node, depth in _walk(roots):
            threads = node.get("tid", ())
            thread = int(threads[0]) if len(threads) == 1 else None
            yield row(rank, thread, node["prefix"], depth, node["inclusive"]["entry"])


def _walk(roots: Any) -> Iterator[tuple[Any, int]]:
    """Parents first. A tree hangs from a placeholder, which the flat form does not count."""
    waiting = [(root, 0) for root in reversed(roots)]
    while waiting:
        branch, depth = waiting.pop()
        node = branch["node"]
        if not (node.get("is_dummy") or node.get("hash") == 0):
            yield node, depth
            depth += 1
        waiting += [(child, depth) for child in reversed(branch["children"])]
