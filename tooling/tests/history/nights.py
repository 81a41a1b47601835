"""A history from a table of scores."""

from rocmtest.history.records import IF_INTENDED, Record, Scorecard, Series
from rocmtest.history.store import open_history
from rocmtest.model import Origin, Outcome


def add_nights(folder, scores, first=1):
    """Each name has a time for each night: over 105 is a regression, None a crash, ... no run.

    What follows a | in a name is its arguments.
    """
    with open_history(folder, write=True) as history:
        for night, own in enumerate(zip(*scores.values(), strict=True), first):
            pairs = zip(scores, own, strict=True)
            records = tuple(_record(*pair) for pair in pairs if pair[1] is not ...)
            origin = Origin(f"c0ffee{night}", ci_run=f"7{night}")
            history.add(Scorecard(f"night{night}", night * 86400.0, "", {}, records, origin))


def _record(name, score):
    name, _, arguments = name.partition("|")
    series = Series("t", name, arguments or "-n 1", "gpu")
    if score is None:
        return Record(series, "benchmark", Outcome.FAILED, "could not run: killed by SIGSEGV")
    verdict = (Outcome.PASSED, "")
    if score > 105:
        verdict = (Outcome.FAILED, f"regression{', at length' * 60}. {IF_INTENDED}bench accept")
    return Record(series._replace(unit="ms", flag="L"), "benchmark", *verdict, score, (score,), 100)
