"""A run with --each-gpu as a grid of tests by GPU, and a matrix for each test of links."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from rocmtest.model import Outcome, Result, split_pinned

_WORDS = {Outcome.PASSED: "ok", Outcome.FAILED: "FAIL", Outcome.ERROR: "ERROR"}


class Cell(NamedTuple):
    result: Result
    #: Its score, or a word for its outcome.
    text: str
    index_in_run: int


class Node(NamedTuple):
    devices: list[str]
    #: By test, and then by device. Those that failed somewhere come first.
    grid: dict[str, dict[str, Cell]]
    #: By test, and then by pair, in either order.
    links: dict[str, dict[tuple[str, str], Cell]]


def node_of(results: Sequence[Result]) -> Node | None:
    grid: dict[str, dict[str, Cell]] = defaultdict(dict)
    links: dict[str, dict[tuple[str, str], Cell]] = defaultdict(dict)
    devices: set[str] = set()
    for index, result in enumerate(results):
        test, own = split_pinned(result.id)
        devices.update(own)
        if len(own) == 1:
            grid[test][own[0]] = Cell(result, _text(result), index)
        elif own:
            cell = Cell(result, _text(result), index)
            links[test][own[0], own[1]] = links[test][own[1], own[0]] = cell
    if not devices:
        return None
    rows = sorted(grid, key=lambda t: not any(c.result.outcome.is_bad for c in grid[t].values()))
    in_order = sorted(devices, key=lambda label: (len(label), label))
    return Node(in_order, {test: grid[test] for test in rows}, dict(links))


def _text(result: Result) -> str:
    word = _WORDS.get(result.outcome, result.outcome.value)
    scores = [each for each in result.measurements if each["score"] is not None]
    if len(scores) != 1:
        return word
    figure = f"{scores[0]['score']:.4g} {scores[0]['series'][4]}"
    return figure if result.outcome is Outcome.PASSED else f"{word} {figure}"
