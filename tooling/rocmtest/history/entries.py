"""A stored record, with what the history knows about its run."""

from dataclasses import dataclass

from rocmtest.history.baseline import GoodRun
from rocmtest.history.records import Record
from rocmtest.model import Origin, Outcome

#: This key in a record's extras says that its benchmark was removed on purpose.
GONE = "gone"


@dataclass(frozen=True)
class Entry:
    record: Record
    run: str
    started: float
    accepted: bool
    software: dict[str, str]
    origin: Origin
    #: `complete` and `aside` come from the Scorecard of its run.
    complete: bool
    aside: bool

    @property
    def is_gone(self) -> bool:
        return bool(self.record.extras.get(GONE))

    def as_good_run(self) -> GoodRun:
        record = self.record
        judged = self.accepted or record.status is not Outcome.UNKNOWN
        return GoodRun(record.score or 0, record.samples, self.software, judged)

    def __str__(self) -> str:
        series, score = self.record.series, self.record.score
        state = "as gone" if score is None or self.is_gone else f"at {score:g} {series.unit}"
        return f"{series.name} {state} ({series.hardware})"
