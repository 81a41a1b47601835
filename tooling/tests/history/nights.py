"""A history from a table of scores."""

from dataclasses import replace

from rocmtest.history.records import IF_INTENDED, VANISHED, Record, Scorecard, Series
from rocmtest.history.store import open_history
from rocmtest.history.verdict import outside
from rocmtest.model import Origin, Outcome


def add_nights(folder, scores, first=1, branch=""):
    """Each name has a time for each night: over 105 is a regression, None a crash, ... no run.

    Over 900 is above its maximum, "gone" has vanished, and "5 s" has another unit.
    What follows a | in a name is its arguments. The runs of a `branch` are aside.
    """
    with open_history(folder, write=True) as history:
        for night, own in enumerate(zip(*scores.values(), strict=True), first):
            pairs = zip(scores, own, strict=True)
            records = tuple(_record(*pair) for pair in pairs if pair[1] is not ...)
            origin = Origin(f"c0ffee{night}", branch, ci_run=f"7{night}")
            run = Scorecard(f"night{night}", night * 86400.0, "", {}, records, origin)
            history.add(replace(run, aside=bool(branch)))


def _record(name, score):
    name, _, arguments = name.partition("|")
    series = Series("t", name, arguments or "-n 1", "gpu")
    if score is None:
        return Record(series, "benchmark", Outcome.FAILED, "could not run: killed by SIGSEGV")
    if score == "gone":
        return Record(series, "benchmark", Outcome.FAILED, f"{VANISHED}: it has a baseline")
    if score == "5 s":
        series = series._replace(unit="s", flag="L")
        return Record(series, "benchmark", Outcome.UNKNOWN, "no baseline yet", 5, (5,))
    verdict = (Outcome.PASSED, "")
    if score > 105:
        reason = f"regression{', at length' * 60}. {IF_INTENDED}bench accept"
        verdict = (Outcome.FAILED, outside((None, 900), score, "ms") or reason)
    return Record(series._replace(unit="ms", flag="L"), "benchmark", *verdict, score, (score,), 100)
