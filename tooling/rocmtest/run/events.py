"""The events that a run sends to its listeners. A listener cannot answer or change a result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from rocmtest.model import Result
from rocmtest.reports.journal import Interim
from rocmtest.run.tests import Observation, Test


class Started(NamedTuple):
    id: str
    #: The labels of the GPUs that the test holds.
    devices: tuple[str, ...]
    #: In a batch, this is the id of the previous test, which has ended but has no result yet.
    after: str = ""
    test: Test | None = None
    #: The tests of its batch that have just ended. Their verdicts may yet change.
    ended: Sequence[Interim] = ()


class Retrying(NamedTuple):
    """An attempt has failed, and the test will run again."""

    result: Result
    test: Test
    seen: Observation


class Finished(NamedTuple):
    result: Result
    #: None if the result is not that of an attempt, as for a module that cannot be imported.
    test: Test | None = None
    seen: Observation | None = None


class Retired(NamedTuple):
    """A GPU has failed its health check, and is given to no more tests."""

    label: str
    why: str
    #: The id of the test after which the check failed.
    after: str


class Running(NamedTuple):
    id: str
    devices: tuple[str, ...]
    seconds: float
    timeout: float | None


class Progress(NamedTuple):
    """This says how far the run is. It is sent several times a second."""

    done: int
    total: int
    round: int
    running: Sequence[Running]
    #: This returns the estimated seconds that are left, or None while there is no estimate.
    seconds_left: Callable[[], float | None]


class Waiting(NamedTuple):
    """Nothing is running, because another run on this machine holds what the tests need."""


class Notice(NamedTuple):
    """A line that the user should see now."""

    text: str


class Property(NamedTuple):
    """A test or a fixture has recorded a fact about the whole run."""

    name: str
    value: str


Event = Started | Retrying | Finished | Retired | Progress | Waiting | Notice | Property
Listener = Callable[[Event], None]
