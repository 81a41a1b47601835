"""Works out which test had each worker and each device, and when."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from operator import le
from typing import NamedTuple

from rocmtest.model import Outcome, Run


class Track(NamedTuple):
    #: It is empty unless the run had several hosts.
    host: str
    is_device: bool
    name: str


class Bar(NamedTuple):
    #: Its test's place among the run's results.
    result: int
    #: Seconds from the start of the run.
    start: float
    seconds: float
    outcome: Outcome


class Bars:
    """The bars of one track. They are kept in columns, since a run may have millions."""

    def __init__(self) -> None:
        self.results, self.starts, self.seconds = array("q"), array("d"), array("d")
        self.outcomes: list[Outcome] = []

    def __iter__(self) -> Iterator[Bar]:
        return map(Bar, self.results, self.starts, self.seconds, self.outcomes)

    def by_start(self) -> "Bars":
        if all(map(le, self.starts, islice(self.starts, 1, None))):
            return self
        order, made = sorted(range(len(self.starts)), key=self.starts.__getitem__), Bars()
        for name, column in vars(self).items():
            getattr(made, name).extend(map(column.__getitem__, order))
        return made


Timeline = dict[Track, Bars]


def tracks(run: Run) -> Timeline:
    """Returns the tracks of each host, workers first. Shards have their own workers."""
    found: dict[Track, Bars] = defaultdict(Bars)
    by_place: dict[tuple[object, ...], list[Bars]] = {}
    began = run.started
    for index, result in enumerate(run.results):
        attempts = result.attempts
        for attempt in attempts:
            place = attempt.host, result.part, attempt.worker, attempt.devices, result.emulated
            if not (own := by_place.get(place)):
                own = by_place[place] = [found[track] for track in _tracks_at(*place)]
            for bars in own:
                bars.results.append(index)
                bars.starts.append(attempt.start - began if attempt.start > began else 0.0)
                bars.seconds.append(attempt.seconds)
                bars.outcomes.append(result.outcome if attempt is attempts[-1] else Outcome.FAILED)
    has_one_host = len({track.host for track in found}) == 1
    order = sorted(found, key=lambda track: (_natural(track[0]), track[1], _natural(track[2])))
    return {
        track._replace(host="") if has_one_host else track: found[track].by_start()
        for track in order
    }


def _tracks_at(
    host: str, part: str, worker: str, devices: tuple[str, ...], is_emulated: bool
) -> Iterator[Track]:
    yield Track(host, False, f"{part} {worker}" if part else worker)
    for device in devices:
        yield Track(host, True, f"emulated GPU {device}" if is_emulated else f"GPU {device}")


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)
