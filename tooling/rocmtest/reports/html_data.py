"""The data from which the page's scripts draw its table and its timeline.

It is in columns, with each repeated text stored once, so that a test costs little more than its id.
"""

import itertools
import json
from collections.abc import Iterable, Iterator
from operator import attrgetter, sub

from rocmtest.model import Outcome, Result, Run
from rocmtest.process import strip_colour
from rocmtest.reports.summary import word_for
from rocmtest.reports.timeline import Timeline

_VALUES_AT_ONCE = 10_000


def data_of(run: Run, timeline: Timeline) -> Iterator[str]:
    """Yields JSON that is safe inside a <script>, in pieces, so that little memory is needed."""
    states, passed = {(Outcome.PASSED.value, ""): 0}, Outcome.PASSED
    of_results = (
        0
        if r.outcome is passed
        and len(r.attempts) < 2
        and not (r.message or r.doubt or r.excuse or r.xpassed)
        else states.setdefault(_state(r), len(states))
        for r in run.results
    )
    of_others = (states.setdefault(("never started", ""), len(states)) for _ in run.not_started)
    yield '{"ids":'
    yield from _column(itertools.chain(map(attrgetter("id"), run.results), run.not_started))
    yield ',"state":'
    yield from _column(itertools.chain(of_results, of_others))
    yield ',"states":'
    yield from _column((word, strip_colour(why)) for word, why in states)
    yield ',"tracks":['
    for number, (track, bars) in enumerate(timeline.items()):
        yield f'{"," if number else ""}{_json(track._asdict())[:-1]},"tests":'
        yield from _column(_steps(bars.results))
        yield ',"starts":'
        yield from _column(_steps(_milliseconds(bars.starts)))
        yield ',"lengths":'
        yield from _column(_milliseconds(bars.seconds))
        yield "}"
    yield "]}"


def _milliseconds(seconds: Iterable[float]) -> Iterator[int]:
    return (int(each * 1000 + 0.5) for each in seconds)


def _steps(numbers: Iterable[int]) -> Iterator[int]:
    """Yields the differences between neighbours, which have fewer digits than the numbers."""
    later, earlier = itertools.tee(numbers)
    return map(sub, later, itertools.chain([0], earlier))


def _column(values: Iterable[object]) -> Iterator[str]:
    rest, comma = iter(values), ""
    yield "["
    while some := list(itertools.islice(rest, _VALUES_AT_ONCE)):
        yield comma + _json(some)[1:-1]
        comma = ","
    yield "]"


def _json(value: object) -> str:
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")


def _state(result: Result) -> tuple[str, str]:
    """Returns the word for its outcome, and the reason."""
    why = result.message or result.doubt
    if result.flaky:
        why = f"flaky: {result.attempts[0].message}"
    if result.excuse and result.excuse.reason not in why:
        why = f"{why} ({result.excuse.kind}: {result.excuse.reason})".strip()
    return word_for(result), why
