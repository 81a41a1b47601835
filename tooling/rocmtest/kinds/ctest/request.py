"""What `rocmtest ctest` asks of this kind beyond a run's options, and what it learns in return."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.ctest.entry import Entry


class Place(NamedTuple):
    """A test, and the number that ctest knows it by."""

    number: int
    entry: Entry


class Onlooker(Protocol):
    def watching(
        self, place: Place, command: Sequence[str], sandbox: Sandbox
    ) -> AbstractContextManager[None]:
        """It is entered in the test's own thread, around the run of its program."""


@dataclass
class Request:
    #: ctest's own words for -R, -E, -L, -LE, -I and -U, and for -FA, -FS and -FC.
    filters: Sequence[str] = ()
    fixture_filters: Sequence[str] = ()
    #: The words of an -E with no -R. Its tests are then not even counted, or added as fixtures.
    removing: Sequence[str] = ()
    #: The lines of --tests-from-file and of --exclude-from-file.
    wanted: Sequence[str] | None = None
    unwanted: Sequence[str] = ()
    #: The numbers and names that --rerun-failed has found.
    failed: Sequence[tuple[int, str]] = ()
    #: What follows `--`, for every test's command.
    arguments: Sequence[str] = ()
    #: Those of a preset, and those by which a test can tell how ctest was started.
    variables: Mapping[str, str] = field(
        default_factory=lambda: {"CTEST_INTERACTIVE_DEBUG_MODE": "1"}
    )
    onlooker: Onlooker | None = None
    #: The kind fills these in: the selected tests' numbers by their indices, those tests by their
    #: names in ids, the tree's CTEST_CUSTOM_ settings on output, and warnings about the selection.
    selected: Mapping[int, int] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    custom: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
