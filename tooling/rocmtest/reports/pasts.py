"""Keeps what the history said about each failure among the properties of its result."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from rocmtest.model import Result, own_name
from rocmtest.reports.lists import shortened

_PROPERTY = "rocmtest.history"
_KINDS = ("new", "flaky", "has failed")


def with_past(result: Result, past: str) -> Result:
    return replace(result, properties=(*result.properties, (_PROPERTY, past)))


def past_of(result: Result) -> str:
    return next((text for name, text in result.properties if name == _PROPERTY), "")


def lines_on_pasts(results: Iterable[Result], indent: str, most: int | None) -> list[str]:
    """Groups failures by their history, new ones first. Each group names at most `most` tests."""
    names = defaultdict(list)
    for result in results:
        if past := past_of(result):
            names[past].append(own_name(result.id))
    lines = []
    for past in sorted(names, key=lambda text: [not text.startswith(kind) for kind in _KINDS]):
        shown = shortened(names[past], most)
        lines += [f"{len(names[past]):4}  {past}", *(indent + line for line in shown)]
    return lines
