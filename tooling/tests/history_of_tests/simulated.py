"""Seeded tests of known kinds, by which `flaky` and `slower` are measured.

Each kind is a function that gives one test's story.
"""

import math
import random
from collections import Counter

from history_of_tests.stories import listed, tell


def flaking(rate):
    return lambda chance, nights: ["f" if chance.random() < rate else "p" for _ in range(nights)]


def breaking(times, shortest, longest):
    """It is broken and mended so many times, each for a number of nights within those bounds."""

    def story(chance, nights):
        states = ["p"] * nights
        for _ in range(times):
            start = chance.randrange(1, nights)
            for at in range(start, min(start + chance.randint(shortest, longest), nights)):
                states[at] = "f"
        return states

    return story


def flaky_and_then(state):
    return lambda chance, nights: (
        flaking(0.2)(chance, nights // 2) + [state] * (nights - nights // 2)
    )


def timed(deviation=0.05, spikes=0.0, memory=0.0, growth=1.0, over=1, ago=5):
    """Its time grows by a factor `over` so many nights, the first of which was so long `ago`.

    The noise is log-normal, and keeps the share `memory` from night to night. A share of the
    nights are `spikes`, which take two to four times as long.
    """

    def story(chance, nights):
        usual, noise, times = math.exp(chance.uniform(-0.7, 4)), chance.gauss(0, deviation), []
        for at in range(nights):
            noise = memory * noise + chance.gauss(0, deviation * math.sqrt(1 - memory**2))
            grown = growth ** min(max((at - nights + ago + 1) / over, 0), 1)
            spike = chance.uniform(2, 4) if chance.random() < spikes else 1
            times.append(usual * grown * spike * math.exp(noise))
        return times

    return story


def shares_listed(folder, question, kinds, nights, count, *, crowd=0, weather=0.0, seed=3):
    """How many of the `count` tests of each kind the question lists, from 0 to 1.

    They run among a `crowd` of steady tests, on a machine whose pace deviates by `weather`.
    """
    chance = random.Random(seed)
    kinds = [*((name, kind, count) for name, kind in kinds.items()), ("crowd", timed(), crowd)]
    stories = {
        f"{name}#{n}": kind(chance, nights) for name, kind, many in kinds for n in range(many)
    }
    if weather:
        pace = [math.exp(chance.gauss(0, weather)) for _ in range(nights)]
        stories = {n: [s * p for s, p in zip(own, pace, strict=True)] for n, own in stories.items()}
    tell(folder, stories)
    found = Counter(name.partition("#")[0] for name in listed(folder, question))
    return {name: found[name] / count for name, _, _ in kinds[:-1]}
