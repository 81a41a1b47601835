"""How often `history flaky` and `history slower` are right, on seeded simulations."""

import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Figure

from rocmtest.history.nights.window import LAST

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from history_of_tests.simulated import breaking, flaking, flaky_and_then, shares_listed, timed

#: Each kind of test, with the least and the most percent of them that a full window may list.
_FLAKY = {
    "broke and stayed broken": (breaking(1, 999, 999), None, 0),
    "broke once and was mended": (breaking(1, 1, 10), None, 0),
    "broke twice for 1 to 10 nights": (breaking(2, 1, 10), None, 5),
    "was flaky, and has been broken for half of the nights": (flaky_and_then("f"), None, 1),
    "was flaky, and has passed for half of the nights": (flaky_and_then("p"), None, None),
    "fails 2% of the time": (flaking(0.02), None, None),
    "fails 5% of the time": (flaking(0.05), None, None),
    "fails 20% of the time": (flaking(0.2), 95, None),
    "fails 50% of the time": (flaking(0.5), 95, None),
}
_STEADY = {
    "5% noise": (timed(0.05), None, 0.1),
    "20% noise": (timed(0.2), None, 0.1),
    "50% noise": (timed(0.5), None, 0.1),
    "10% noise and a spike on 5% of the nights": (timed(0.1, spikes=0.05), None, 0.1),
    "10% noise that lasts for days": (timed(0.1, memory=0.8), None, 1),
}
_SLOWING = {
    "2.6 times over the last 5 nights, 5% noise": (timed(0.05, growth=2.6, over=5), 95, None),
    "2.6 times over the last 5 nights, 20% noise": (timed(0.2, growth=2.6, over=5), None, None),
    "2 times since 3 nights, 5% noise": (timed(0.05, growth=2, ago=3), 95, None),
    "2 times since 5 nights, 10% noise and spikes": (timed(0.1, 0.05, growth=2), None, None),
    "1.5 times since 10 nights, 10% noise": (timed(0.1, growth=1.5, ago=10), 90, None),
    "1.5 times over 25 nights, 5% noise": (timed(0.05, growth=1.5, over=25, ago=25), 90, None),
    "2 times over 100 nights, 10% noise": (timed(0.1, growth=2, over=100, ago=100), None, None),
}


def measure(scratch: Path) -> Iterator[Figure]:
    for nights in (30, LAST):
        yield from _figures(scratch, "flaky", _FLAKY, nights, 1000)
    for nights in (6, 30, LAST):
        yield from _figures(scratch, "slower", _STEADY, nights, 5000, weather=0.1)
    for nights, kinds in ((6, 3), (30, 6), (LAST, 7)):  # The later kinds need more nights.
        table = dict(list(_SLOWING.items())[:kinds])
        yield from _figures(scratch, "slower", table, nights, 300, weather=0.1, crowd=6000)


def _figures(scratch, question, table, nights, count, **more) -> Iterator[Figure]:
    kinds = {name: kind for name, (kind, _, _) in table.items()}
    folder = scratch / f"{question}-{nights}-{count}"
    for name, share in shares_listed(folder, question, kinds, nights, count, **more).items():
        what = f"{question}, {nights} nights, % listed of {count}: {name}"
        least, most = table[name][1:] if nights == LAST else (None, None)
        yield Figure(what, 100 * share, at_least=least, at_most=most)
