"""Lets ctest select among a tree's tests, so that its flags keep their exact meaning.

Reading the tree again may run all its programs. So ctest is given an outline of the tests instead,
with only the properties that it selects by.
"""

import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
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
) -> Mapping[int, int]:
    """Maps each selected test's index to ctest's number. `ask` runs ctest in `folder`."""

    def select(*words: str) -> dict[int, int]:
        said = ask("-N", "-V", *words)
        if fault := re.search(r"RegularExpression::compile\(\): (.*)", said):
            raise SettingError(f"an expression in `{' '.join(words)}` is not valid: {fault[1]}")
        listed = re.findall(r'(?m)^(\d+): Test command: .* "(\d+)"\r?$', said)
        return {int(index): int(number) for number, index in listed}

    if request.filters or request.failed or request.wanted is not None or request.unwanted:
        by_labels = not {"-L", "-LE"}.isdisjoint(request.filters)
        write_part(folder, "\n".join(_outline(entries, folder, by_labels)), ScriptEffects())
    return numbers_by(select, request, entries, folder)


def numbers_by(
    select: Callable[..., Mapping[int, int]],
    request: Request,
    entries: Sequence[Entry],
    folder: Path,
) -> Mapping[int, int]:
    """Selects the tests. `select` applies ctest's flags, as if ctest ran in `folder`."""
    has_lists = request.wanted is not None or request.unwanted
    if not (request.filters or request.failed or has_lists):
        return {index: index + 1 for index in range(len(entries))}
    if not (request.failed or has_lists):
        return select(*request.filters, *request.fixture_filters)
    # Only a recent ctest reads these lists, so we apply them. Fixtures are added afterwards.
    left = select(*request.filters, "-FA", ".*")
    names = {number: entries[index].name for index, number in left.items()}
    if request.failed:
        chosen = _failed_before(request.failed, names)
    else:
        wanted = _by_lists(request, {entry.name for entry in entries})
        chosen = [number for number, name in names.items() if name in wanted]
    (folder / "numbers").write_text(f"0,0,0,{','.join(map(str, chosen))}\n")
    return select(*request.removing, "-I", "numbers", *request.fixture_filters) if chosen else {}


def _outline(entries: Sequence[Entry], folder: Path, by_labels: bool) -> Iterator[str]:
    """Yields the outline. A test's command holds its index, since ctest's numbers vary by flag."""
    seen = set()
    for index, entry in enumerate(entries):
        name = quoted(entry.name)
        declaration = f"add_test({name} {quoted(sys.executable)} {index})"
        given = {key: entry.words(key) for key in _FIXTURES}
        given["DISABLED"] = ["ON"] if entry.properties.get("DISABLED") else []
        labels = entry.words("LABELS") if by_labels else ()
        if labels and entry.name in seen:
            # A property would also reach the earlier tests of this name. A folder's label does not.
            text = f"{declaration}\nset_directory_properties(PROPERTIES LABELS {_list(labels)})\n"
            (folder / str(index)).mkdir()
            (folder / str(index) / TESTFILE).write_bytes(os.fsencode(text))
            yield f"subdirs({index})"
        else:
            given["LABELS"] = labels
            yield declaration
        if pairs := " ".join(f"{key} {_list(words)}" for key, words in given.items() if words):
            yield f"set_tests_properties({name} PROPERTIES {pairs})"
        seen.add(entry.name)


def _list(words: Sequence[str]) -> str:
    return quoted(";".join(word.replace(";", "\\;") for word in words))


def _failed_before(failed: Sequence[tuple[int, str]], names: Mapping[int, str]) -> list[int]:
    """Returns the numbers of the tests that failed.

    A test whose number changed is found by name.
    """
    moved, same = {name for number, name in failed if names.get(number) != name}, set(failed)
    return [number for number, name in names.items() if name in moved or (number, name) in same]


def _by_lists(request: Request, known: set[str]) -> set[str]:
    def names_in(lines: Sequence[str], flag: str) -> set[str]:
        names = [line if line in known else line.strip() for line in lines]
        absent = [name for name in names if name and name not in known]
        request.warnings += naming(f"{flag} names tests that the tree does not have", absent)
        return set(names)

    wanted = known if request.wanted is None else names_in(request.wanted, "--tests-from-file")
    return wanted - names_in(request.unwanted, "--exclude-from-file")
