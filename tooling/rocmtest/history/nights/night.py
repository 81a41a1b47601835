"""The form in which the history takes a run: a name, a letter and a duration for each test."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from rocmtest.model import Origin

#: These letters are stored. A test that a run did not have is a zero byte.
PASSED, FAILED, ERROR, SKIPPED, XFAILED, QUARANTINED = "pfesxq"
PASSED_ON_RERUN, FAILED_SOME_ROUNDS = "rm"
#: The run selected the test, and then stopped or left it to another shard.
NO_RESULT = "."
WORDS = {
    PASSED: "passed",
    PASSED_ON_RERUN: "passed on a rerun",
    FAILED: "failed",
    FAILED_SOME_ROUNDS: "failed in some rounds",
    ERROR: "error",
    QUARANTINED: "quarantined",
    XFAILED: "xfailed",
    SKIPPED: "skipped",
}
#: These states fail a run.
BAD = FAILED + ERROR + FAILED_SOME_ROUNDS
#: If one run has two results under one name, the state that comes later in this text wins.
_BY_GRAVITY = NO_RESULT + SKIPPED + PASSED + XFAILED + PASSED_ON_RERUN + QUARANTINED + BAD
LONGEST_MESSAGE = 300
LONGEST_SECONDS = 1e9
#: The start of the year 3000, which every system can still show as a date.
LATEST_START = 32_503_680_000
UNKNOWN = "unknown"


class Place(NamedTuple):
    """An architecture and an OS. Results are compared only within one place."""

    arch: str = UNKNOWN
    os: str = UNKNOWN

    def __str__(self) -> str:
        return f"{self.arch}/{self.os}"


class Cell(NamedTuple):
    state: str
    #: Zero if it was not timed.
    seconds: float = 0.0
    message: str = ""


@dataclass(frozen=True)
class Night:
    """A run, or one shard of it. The sequences have an item for each test."""

    #: The key is the same whenever the same results are read again.
    key: str
    #: The key that these results would have if they were added as a JUnit file without options.
    alias: str
    place: Place
    started: float
    origin: Origin
    names: Sequence[str]
    states: str
    seconds: Sequence[float]
    #: The message of each test that did not pass, by its name.
    messages: Mapping[str, str] = field(default_factory=dict)
    deselected: int = 0
    #: Whether it is a shard.
    is_part: bool = False
    #: Whether it tested a pull request or another branch.
    aside: bool = False

    @property
    def size(self) -> int:
        return len(self.states) - self.states.count(NO_RESULT)

    @property
    def flaws(self) -> int:
        """Ranks copies of the same results. It is higher if one is aside or lacks metadata."""
        return 8 * self.aside + 2 * self.place.count(UNKNOWN) + (not self.origin.commit)


def put(cells: dict[str, Cell], name: str, cell: Cell) -> None:
    """Adds a result. A pass never hides a failure of the same name."""
    known = cells.setdefault(name, cell)
    if known is not cell and _BY_GRAVITY.index(cell.state) > _BY_GRAVITY.index(known.state):
        cells[name] = cell


def columns(cells: Mapping[str, Cell]) -> tuple[list[str], str, list[float], dict[str, str]]:
    """Returns the names, states, seconds and messages for a Night."""
    return (
        list(cells),
        "".join([cell.state for cell in cells.values()]),
        [s if 0 < (s := cell.seconds) < LONGEST_SECONDS else 0.0 for cell in cells.values()],
        {name: cell.message[:LONGEST_MESSAGE] for name, cell in cells.items() if cell.message},
    )


def digest(*facts: object) -> str:
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:24]
