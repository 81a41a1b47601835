"""Which test had each worker and each device, and when."""

import re
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from rocmtest.model import Outcome, Run


class Track(NamedTuple):
    #: Empty unless the run had several.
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


Timeline = dict[Track, list[Bar]]


def tracks(run: Run) -> Timeline:
    """Host by host: workers, then devices. Each shard has its own workers, and shares devices."""
    several_hosts = len({a.host for result in run.results for a in result.attempts}) > 1
    found: dict[tuple[str, bool, str], list[Bar]] = defaultdict(list)
    for index, result in enumerate(run.results):
        for attempt in result.attempts:
            outcome = result.outcome if attempt is result.attempts[-1] else Outcome.FAILED
            bar = Bar(index, max(attempt.start - run.started, 0.0), attempt.seconds, outcome)
            host = attempt.host if several_hosts else ""
            worker = f"{result.part} {attempt.worker}" if result.part else attempt.worker
            found[host, False, worker].append(bar)
            for device in attempt.devices:
                name = f"emulated GPU {device}" if result.emulated else f"GPU {device}"
                found[host, True, name].append(bar)
    order = sorted(found, key=lambda track: (_natural(track[0]), track[1], _natural(track[2])))
    return {Track(*track): sorted(found[track], key=attrgetter("start")) for track in order}


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)
