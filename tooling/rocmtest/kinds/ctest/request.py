"""The request from `rocmtest ctest` to the CTest kind, and the kind's answer."""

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


class OutputWatcher(Protocol):
    def watching(
        self, place: Place, command: Sequence[str], sandbox: Sandbox
    ) -> AbstractContextManager[None]:
        """Returns a context that the test's own thread is in while its program runs."""


@dataclass
class Request:
    #: The arguments for ctest's -R, -E, -L, -LE, -I and -U, and those for -FA, -FS and -FC.
    filters: Sequence[str] = ()
    fixture_filters: Sequence[str] = ()
    #: The arguments of an -E without -R. The tests that it matches are then not even numbered, or
    #: added as fixtures.
    removing: Sequence[str] = ()
    #: The lines of --tests-from-file and of --exclude-from-file.
    wanted: Sequence[str] | None = None
    unwanted: Sequence[str] = ()
    #: The numbers and names that --rerun-failed has found.
    failed: Sequence[tuple[int, str]] = ()
    #: What follows `--`, for every test's command.
    arguments: Sequence[str] = ()
    #: The variables of a preset, and those by which a test can tell how ctest was started.
    variables: Mapping[str, str] = field(
        default_factory=lambda: {"CTEST_INTERACTIVE_DEBUG_MODE": "1"}
    )
    output_watcher: OutputWatcher | None = None
    #: The kind fills in the rest. `selected` maps a test's index to ctest's number, and `places` is
    #: keyed by the name in a test's id. `custom` has the tree's CTEST_CUSTOM_ settings for output.
    selected: Mapping[int, int] = field(default_factory=dict)
    places: dict[str, Place] = field(default_factory=dict)
    custom: dict[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
