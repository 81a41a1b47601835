"""What pairing needs of an event, be it from a packet or from Chrome's JSON."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.perfetto.schema import BEGIN, END, INSTANT
from rocmtest.traces.perfetto.tracks import Lane

__all__ = ["Step", "Timeline"]

NO_EVENT = 0
FLOW = -1

# Chrome's phases. A complete slice, X, is an instant with a duration.
PHASES = dict.fromkeys("BbS", BEGIN) | dict.fromkeys("EeF", END)
PHASES |= dict.fromkeys("XIiRnTp", INSTANT) | dict.fromkeys("stf", FLOW)
# These have a track for each id: within their category, or, the older ones, within their name.
ASYNC_BY_CATEGORY, ASYNC_BY_NAME = frozenset("ben"), frozenset("STpF")
# Samples, objects, memory dumps, clock marks, contexts and linked ids, which are not slices.
PASSED_OVER = frozenset("PNODVvc()=")
UNKNOWN_PHASE = "events of a kind that this reader does not know"


@dataclass(slots=True, kw_only=True)
class Step:
    kind: int = NO_EVENT
    category: str = ""
    name: str = ""
    duration: int = 0
    lane: Lane = field(init=False)


class Timeline(Protocol):
    """Events by number. Of those at one time, the lower number comes first."""

    ts: list[int]
    lost: Counter[str]
    allowance: Allowance

    @property
    def plans(self) -> Sequence[Step]: ...

    @property
    def lanes(self) -> Mapping[Hashable, Lane]: ...

    def error(self, event: int, cause: str) -> TraceError: ...
