"""Reads and writes the file that says how long each test took last time."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from rocmtest.files import (
    StoredFileError,
    damage_named,
    read_versioned,
    write_if_changed,
)
from rocmtest.model import Outcome, Result, own_name
from rocmtest.process.locking import locked

_FORMAT = 1
_LONGEST = 1e9
#: This is room for some five million tests.
_LARGEST_MIB = 512


def read_durations(path: Path) -> dict[str, float]:
    fields = read_versioned(path, _FORMAT, _LARGEST_MIB)
    with damage_named(path, "is not a durations file"):
        known = {test: float(seconds) for test, seconds in fields["seconds"].items()}
    for test, seconds in known.items():
        # This also rejects NaN, by which tests could not be sorted.
        if not abs(seconds) < _LONGEST:
            raise StoredFileError(f"{path} is not a durations file: {test} took {seconds} seconds")
    return known


def write_durations(path: Path, seconds: Mapping[str, float]) -> None:
    # This gives each test a line without using `indent`, which makes the encoder several times
    # slower.
    fields = {"format": _FORMAT, "seconds": dict(sorted(seconds.items()))}
    write_if_changed(path, json.dumps(fields, separators=(",\n", ": ")) + "\n")


def remember(path: Path, results: Iterable[Result]) -> None:
    """Adds the results' durations to the file. One that did not pass is only a lower bound."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with locked(path.with_name(f".{path.name}.lock")):
        known = read_durations(path) if path.exists() else {}
        for result in results:
            if result.attempts:
                seconds = round(result.attempts[-1].seconds, 4)
                complete = result.outcome is Outcome.PASSED
                known[result.id] = seconds if complete else max(seconds, known.get(result.id, 0))
        write_durations(path, known)


def estimates(tests: Sequence[str], known: Mapping[str, float]) -> list[float]:
    """Returns each test's expected duration. A test that has not run before counts as average.

    `known` is keyed by id, or by the test's own name if it comes from the history.
    """
    found = [known[t] if t in known else known.get(own_name(t)) for t in tests] if known else []
    seen = [seconds for seconds in found if seconds is not None]
    if not seen:
        return [1.0] * len(tests)
    average = sum(seen) / len(seen)
    return [average if seconds is None else seconds for seconds in found]
