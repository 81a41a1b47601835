"""A run with --each-gpu as a grid of tests by GPU, and a matrix for each test of links."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import NamedTuple, TypeVar

from rocmtest.model import Outcome, Result, naming, split_pinned, unescaped
from rocmtest.reports.summary import counted

#: A device, or a pair of them.
Place = TypeVar("Place")
_WORDS = {Outcome.PASSED: "ok", Outcome.FAILED: "FAIL", Outcome.ERROR: "ERROR"}


class Cell(NamedTuple):
    result: Result
    #: Its score, or a word for its outcome.
    text: str


class Node(NamedTuple):
    devices: list[str]
    #: The cells by test and then by device. Tests that failed somewhere come first.
    grid: dict[str, dict[str, Cell]]
    #: The cells by test and then by pair of devices, in either order.
    links: dict[str, dict[tuple[str, str], Cell]]
    #: The title of each test on the page.
    titles: dict[str, str]
    #: A sentence on each device and link that has failures.
    suspects: list[str]


def node_of(results: Sequence[Result]) -> Node | None:
    grid: dict[str, dict[str, Cell]] = defaultdict(dict)
    links: dict[str, dict[tuple[str, str], Cell]] = defaultdict(dict)
    devices: set[str] = set()
    for result in (each for each in results if "@gpu" in each.id):
        test, own = split_pinned(result.id)
        devices.update(own)
        if len(own) == 1:
            grid[test][own[0]] = Cell(result, _text(result))
        elif own:
            links[test][own[0], own[1]] = links[test][own[1], own[0]] = Cell(result, _text(result))
    if not devices:
        return None
    rows = sorted(grid, key=lambda t: not any(c.result.outcome.is_bad for c in grid[t].values()))
    in_order = sorted(devices, key=lambda label: (len(label), label))
    titles = _titles([*grid, *links])
    places = {f"GPU {one}": one for one in in_order}
    pairs = {f"The link between GPU {a} and GPU {b}": (a, b) for a, b in combinations(in_order, 2)}
    suspects = [*_suspects(places, grid, titles), *_suspects(pairs, links, titles)]
    return Node(in_order, {test: grid[test] for test in rows}, dict(links), titles, suspects)


def _titles(tests: Sequence[str]) -> dict[str, str]:
    """Names the tests without their files, unless two would then have the same name."""
    short = {test: test.partition("::")[2] or test for test in tests}
    uses = Counter(short.values())
    return {test: unescaped(name if uses[name] == 1 else test) for test, name in short.items()}


def _suspects(
    places: Mapping[str, Place], rows: Mapping[str, Mapping[Place, Cell]], titles: Mapping[str, str]
) -> Iterator[str]:
    """Names the devices or links on which tests fail that pass elsewhere."""
    telling = {
        test: row
        for test, row in rows.items()
        if any(cell.result.outcome is Outcome.PASSED for cell in row.values())
    }
    for name, place in places.items():
        failed = [
            titles[test]
            for test, row in telling.items()
            if place in row and row[place].result.outcome.is_bad
        ]
        others = "that passes elsewhere" if len(failed) == 1 else "that pass elsewhere"
        yield from naming(f"{name} fails {counted(len(failed), 'test')} {others}", failed, most=3)


def _text(result: Result) -> str:
    word = _WORDS.get(result.outcome, result.outcome.value)
    scores = [each for each in result.measurements if each["score"] is not None]
    if len(scores) != 1:
        return word
    figure = f"{scores[0]['score']:.4g} {scores[0]['series'][4]}"
    return figure if result.outcome is Outcome.PASSED else f"{word} {figure}"
