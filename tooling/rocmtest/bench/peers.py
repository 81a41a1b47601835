"""Judges a device's scores against those of similar devices, without a history."""

import statistics
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from rocmtest.history.records import Record, Series, percent_better
from rocmtest.model import Outcome

#: Healthy devices of one model differ by a few percent.
THRESHOLD = 10.0
NO_PEERS = "there is no similar GPU or link to compare it with"


class Measured(NamedTuple):
    record: Record
    #: For a pair of devices, this is the type of their link.
    link: str = ""
    threshold: float = THRESHOLD


def with_best_sample(record: Record, earlier: Record | None) -> Record:
    """Uses the best sample as the score, since other work can only make a sample worse."""
    samples = (*(earlier.samples if earlier else ()), *record.samples)
    best = max if record.series.flag == "H" else min
    return replace(record, samples=samples, score=best(samples))


def judged(scores: Mapping[tuple[str, str], Measured]) -> Iterator[tuple[str, Record]]:
    """Yields each record with its test's id. Its `lkg` becomes the median of its peers."""
    alike: dict[tuple[Series, str], dict[str, Measured]] = defaultdict(dict)
    for (test, _), each in scores.items():
        alike[each.record.series, each.link][test] = each
    for group in alike.values():
        for test, each in group.items():
            others = [peer.record.score or 0.0 for name, peer in group.items() if name != test]
            yield test, _among(each, others)


def _among(own: Measured, others: list[float]) -> Record:
    record, series = own.record, own.record.series
    median = statistics.median_high if series.flag == "H" else statistics.median_low
    if not (others and (usual := median(others))):
        return replace(record, status=Outcome.UNKNOWN, reason=NO_PEERS)
    change = percent_better(record.score or 0.0, usual, series.flag)
    if change >= -own.threshold:
        return replace(record, status=Outcome.PASSED, reason="", lkg=usual)
    peers = f"{len(others)} peer{'s' if len(others) > 1 else ''}{own.link and f' ({own.link})'}"
    reason = (
        f"outlier: {record.score:g} {series.unit}, {-change:.0f}% worse than {usual:g} of {peers}"
    )
    return replace(record, status=Outcome.FAILED, reason=reason, lkg=usual)
