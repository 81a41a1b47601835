"""Answers as `ctest -N` would for a shipped suite, whose machine need not have ctest."""

import functools
import itertools
import os
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from rocmtest.errors import SettingError
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.regex import compile_regex
from rocmtest.kinds.ctest.request import Request
from rocmtest.kinds.ctest.selecting import numbers_by

Given = defaultdict[str, list[str]]


def select(request: Request, entries: Sequence[Entry]) -> Mapping[int, int]:
    """Maps the index of each test that the request selects to ctest's number."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        return numbers_by(functools.partial(_selection, entries, folder), request, entries, folder)


def listing(request: Request, entries: Sequence[Entry], *, of_labels: bool = False) -> str:
    """Returns what `ctest -N` prints, or with `of_labels` what `ctest --print-labels` does."""
    chosen = [(number, entries[index]) for index, number in select(request, entries).items()]
    if of_labels:
        labels = sorted({label for _, entry in chosen for label in entry.words("LABELS")})
        return "\n  ".join(["All Labels:", *labels]) if labels else "No Labels Exist"
    width = len(str(chosen[-1][0])) + 1 if chosen else 0
    lines = [
        f"  Test {f'#{number}':>{width}}: {entry.name}"
        + (" (Disabled)" if entry.properties.get("DISABLED") else "")
        for number, entry in chosen
    ]
    return "\n".join([*lines, "", f"Total Tests: {len(lines)}"])


def _selection(entries: Sequence[Entry], folder: Path, *words: str) -> dict[int, int]:
    """Applies a request's flags, in which each is followed by its value."""
    given: Given = defaultdict(list)
    for flag, value in zip(words[::2], words[1::2], strict=True):
        given[flag].append(value)
    wanted, unwanted = _last(given, "-R"), _last(given, "-E")
    labels, not_labels = (list(map(_test_for, filter(None, given[f]))) for f in ("-L", "-LE"))

    def fits(entry: Entry) -> bool:
        def has_all(tests: Iterable[Callable[[str], bool]]) -> bool:
            return all(any(map(test, entry.words("LABELS"))) for test in tests)

        by_name = (not wanted or wanted(entry.name)) and not (unwanted and unwanted(entry.name))
        return by_name and has_all(labels) and not (not_labels and has_all(not_labels))

    # Without -R, ctest drops what -E fits before it counts or looks for fixtures.
    kept = [i for i, each in enumerate(entries) if wanted or not (unwanted and unwanted(each.name))]
    known = {number: entries[index] for number, index in enumerate(kept, 1)}
    fitting = [number for number, entry in known.items() if fits(entry)]
    counted = list(known) if given["-U"] else fitting
    places = _places(given["-I"][-1], len(counted), folder) if given["-I"] else set()
    chosen = {number for place, number in enumerate(counted, 1) if place in places or not places}
    chosen = _with_fixtures(chosen.union(fitting if given["-U"] else ()), known, given)
    return {kept[number - 1]: number for number in sorted(chosen)}


def _places(text: str, count: int, folder: Path) -> set[int]:
    """Reads the value of -I, which has a start, an end, a stride and then single numbers."""
    if os.path.isfile(folder / text):
        text = (folder / text).read_text().strip()
    fields = text.split(",")
    typed = itertools.zip_longest(fields[:3], (1, count, 1))
    start, end, stride = (float(f) if f and f != "-1" else default for f, default in typed)
    span = min(int(end), count + 1) - int(start)
    steps = range(int(span / max(stride, 1)) + 1 if stride > 0 and span >= 0 else 0)
    in_range = {int(int(start) + step * max(stride, 1)) for step in steps}
    return in_range | {int(float(field)) for field in fields[3:] if field}


def _with_fixtures(chosen: set[int], known: Mapping[int, Entry], given: Given) -> set[int]:
    serving = defaultdict(list)
    for role, flag in (("SETUP", "-FS"), ("CLEANUP", "-FC")):
        left_out = list(filter(None, (_last(given, "-FA"), _last(given, flag))))
        for number, entry in known.items():
            for fixture in entry.words(f"FIXTURES_{role}"):
                if not any(test(fixture) for test in left_out):
                    serving[fixture].append(number)
    waiting = list(chosen)
    for number in waiting:  # A fixture's own tests may require further ones.
        if not known[number].properties.get("DISABLED"):
            for fixture in known[number].words("FIXTURES_REQUIRED"):
                waiting += serving.pop(fixture, ())
    return set(waiting)


def _last(given: Given, flag: str) -> Callable[[str], bool] | None:
    return _test_for(given[flag][-1]) if given[flag] and given[flag][-1] else None


def _test_for(expression: str) -> Callable[[str], bool]:
    try:
        pattern = compile_regex(expression)
    except ValueError as error:
        raise SettingError(
            f"{expression!r} is not a valid CMake regular expression: {error}"
        ) from error
    return lambda text: bool(pattern.search(os.fsencode(text)))
