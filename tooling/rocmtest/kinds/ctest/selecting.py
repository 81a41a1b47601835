"""Has ctest select among a tree's tests, so that its flags mean exactly what they mean there.

Reading the tree again may run all its programs. So ctest is given an outline of the tests instead,
which has only what it selects by.
"""

import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

from rocmtest.errors import SettingError
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.request import Request
from rocmtest.kinds.ctest.scripts import ScriptEffects, write_part
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.model import naming
from rocmtest.workspace.cmake import quoted

_FIXTURES = ("FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP")


def selected_numbers(
    request: Request, entries: Sequence[Entry], folder: Path, ask: Callable[..., str]
) -> Collection[int]:
    """`ask` runs ctest in `folder`. Numbers start at 1."""

    def numbers(*words: str) -> set[int]:
        said = ask("-N", *words)
        if fault := re.search(r"RegularExpression::compile\(\): (.*)", said):
            raise SettingError(f"an expression in `{' '.join(words)}` is not valid: {fault[1]}")
        return set(map(int, re.findall(r"(?m)^  Test +#(\d+): ", said)))

    has_lists = request.wanted is not None or request.unwanted
    if not (request.filters or request.failed or has_lists):
        return range(1, len(entries) + 1)
    by_labels = not {"-L", "-LE"}.isdisjoint(request.filters)
    write_part(folder, "\n".join(_outline(entries, folder, by_labels)), ScriptEffects())
    if not (request.failed or has_lists):
        return numbers(*request.filters, *request.fixture_filters)
    # Only a new ctest can read the lists. Fixtures are added to what those leave.
    if request.failed:
        chosen = _failed_before(request.failed, entries)
    else:
        chosen = _by_lists(numbers(*request.filters, "-FA", ".*"), request, entries)
    (folder / "numbers").write_text(f"0,0,0,{','.join(map(str, chosen))}\n")
    return numbers("-I", "numbers", *request.fixture_filters) if chosen else ()


def _outline(entries: Sequence[Entry], folder: Path, by_labels: bool) -> Iterator[str]:
    seen = set()
    for number, entry in enumerate(entries, 1):
        name = quoted(entry.name)
        declaration = f"add_test({name} {quoted(sys.executable)})"
        given = {key: entry.words(key) for key in _FIXTURES}
        given["DISABLED"] = ["ON"] if entry.properties.get("DISABLED") else []
        labels = entry.words("LABELS") if by_labels else ()
        if labels and entry.name in seen:
            # A property would also reach the earlier tests of this name. A folder's label does not.
            text = f"{declaration}\nset_directory_properties(PROPERTIES LABELS {_list(labels)})\n"
            (folder / str(number)).mkdir()
            (folder / str(number) / TESTFILE).write_bytes(os.fsencode(text))
            yield f"subdirs({number})"
        else:
            given["LABELS"] = labels
            yield declaration
        if pairs := " ".join(f"{key} {_list(words)}" for key, words in given.items() if words):
            yield f"set_tests_properties({name} PROPERTIES {pairs})"
        seen.add(entry.name)


def _list(words: Sequence[str]) -> str:
    return quoted(";".join(word.replace(";", "\\;") for word in words))


def _failed_before(failed: Sequence[tuple[int, str]], entries: Sequence[Entry]) -> set[int]:
    """If the tree has changed since, a test is found by its name."""
    names = dict(enumerate((entry.name for entry in entries), 1))
    moved = {name for number, name in failed if names.get(number) != name}
    same = set(failed)
    return {number for number, name in names.items() if name in moved or (number, name) in same}


def _by_lists(numbers: set[int], request: Request, entries: Sequence[Entry]) -> set[int]:
    known = {entry.name for entry in entries}

    def names_in(lines: Sequence[str], flag: str) -> set[str]:
        names = [line if line in known else line.strip() for line in lines]
        absent = [name for name in names if name and name not in known]
        request.warnings += naming(f"{flag} names tests that the tree does not have", absent)
        return set(names)

    wanted = known if request.wanted is None else names_in(request.wanted, "--tests-from-file")
    wanted = wanted - names_in(request.unwanted, "--exclude-from-file")
    return {number for number in numbers if entries[number - 1].name in wanted}
