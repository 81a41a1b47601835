"""A simulated machine, on which the verdicts on benchmarks are tried."""

import random
from dataclasses import dataclass

SPELL_SHARE = 0.25
SPELL_SLOWDOWN = 0.25
SPELL_LENGTH = 7


@dataclass
class NoisyMachine:
    """Measures a benchmark whose true score is 100."""

    chance: random.Random
    flag: str
    noise: float
    #: The share of measurements that are 30% slow, each by itself.
    hiccups: float = 0.0
    #: Whether it has slow spells. Their lengths are geometric, so some are far over the mean.
    spells: bool = False
    _in_spell: bool = False

    def wait(self) -> None:
        """For so long that the last measurement says nothing about the next."""
        self._in_spell = self.spells and self.chance.random() < SPELL_SHARE

    def sample(self, slowdown: float = 0.0) -> float:
        hiccup = 0.3 if self.chance.random() < self.hiccups else 0.0
        score, sign = 100 * self.chance.gauss(1, self.noise), -1 if self.flag == "H" else 1
        for loss in (slowdown, hiccup, SPELL_SLOWDOWN if self._in_spell else 0.0):
            score *= 1 + sign * loss
        if self.spells:
            ends = 1 / SPELL_LENGTH
            starts = ends * SPELL_SHARE / (1 - SPELL_SHARE)
            self._in_spell ^= self.chance.random() < (ends if self._in_spell else starts)
        return score
