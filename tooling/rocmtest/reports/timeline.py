"""Which test had each worker and each device, and when."""

import re
from collections import defaultdict
from typing import NamedTuple

from rocmtest.model import Outcome, Run


class Bar(NamedTuple):
    test: str
    #: Seconds from the start of the run.
    start: float
    seconds: float
    outcome: Outcome


def tracks(run: Run) -> dict[str, list[Bar]]:
    """Workers first, then devices. Tracks name their machine only if the run had several."""
    attempts = [(result, attempt) for result in run.results for attempt in result.attempts]
    several_hosts = len({attempt.host for _, attempt in attempts}) > 1
    workers: dict[str, list[Bar]] = defaultdict(list)
    devices: dict[str, list[Bar]] = defaultdict(list)
    for result, attempt in sorted(attempts, key=lambda pair: pair[1].start):
        outcome = result.outcome if attempt is result.attempts[-1] else Outcome.FAILED
        bar = Bar(result.id, max(attempt.start - run.started, 0.0), attempt.seconds, outcome)
        host = f"{attempt.host} " if several_hosts else ""
        workers[host + attempt.worker].append(bar)
        for device in attempt.devices:
            devices[f"{host}{'emulated ' * result.emulated}GPU {device}"].append(bar)
    return {
        name: group[name] for group in (workers, devices) for name in sorted(group, key=_natural)
    }


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(9), name)
