"""Lets ctest run a tree's scripts with replacement commands that only record each declaration.

ctest searches all its tests for each property that is set, so listing a large tree takes quadratic
time. We record such a tree once, and then declare it to ctest again in parts.
"""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.workspace.cmake import quoted

#: These characters end a word and a call in the record.
_WORD_END, _CALL_END = "\x1f", "\x1e"
#: Naming this many arguments at once is several times quicker than a loop.
_USUAL_ARGUMENTS = 24
#: Tests are declared again under this prefix and a number, since several may have one name.
_ALIAS = "rocmtest-alias-"


@dataclass
class Declaration:
    name: str
    #: The command as it is written, before ctest has looked for its program.
    command: Sequence[str]
    #: Names and values in turn, in the order in which they were set.
    properties: list[str] = field(default_factory=list)
    folder: str = ""


def noting_commands(notes: Path) -> list[str]:
    """Returns CMake code that makes ctest append its calls to `notes`, and declare nothing."""
    end, file = _WORD_END, quoted(notes)
    usual = "".join(f"${{ARGV{n}}}{end}" for n in range(_USUAL_ARGUMENTS))
    lines = [
        f"""
        function({command})
          set(words "{command}{end}${{ARGC}}{end}{usual}")
          if(ARGC GREATER {_USUAL_ARGUMENTS})
            foreach(n RANGE {_USUAL_ARGUMENTS} ${{ARGC}})
              string(APPEND words "${{ARGV${{n}}}}{end}")
            endforeach()
          endif()
          file(APPEND {file} "${{words}}{_CALL_END}")
        endfunction()"""
        for command in ("add_test", "set_tests_properties", "set_directory_properties")
    ]
    # These are macros so that the variables of one folder reach the next, as they do in ctest.
    return lines + [
        f"""
        macro({command} rocmtest_first)
          foreach(rocmtest_folder "${{rocmtest_first}}" {others})
            file(APPEND {file} "enter{end}1{end}${{rocmtest_folder}}{_CALL_END}")
            _subdirs("${{rocmtest_folder}}")
            file(APPEND {file} "leave{end}0{_CALL_END}")
          endforeach()
        endmacro()"""
        for command, others in (("subdirs", "${ARGN}"), ("add_subdirectory", ""))
    ]


def declarations_in(notes: bytes, ignored: Collection[str]) -> list[Declaration]:
    """Parses the notes. Raises ValueError or LookupError if a test's text has garbled them."""
    tests: list[Declaration] = []
    by_name, by_folder = defaultdict(list), defaultdict(list)
    folders = [""]
    for call in os.fsdecode(notes).split(_CALL_END)[:-1]:
        command, count, *words = call.split(_WORD_END)
        words = words[: int(count)]
        if command == "enter":
            folders.append(os.path.normpath(os.path.join(folders[-1], words[0])))
        elif command == "leave":
            folders.pop()
        elif command == "add_test":
            if words[0] not in ignored:
                folder = folders[-1].replace(os.sep, "/")
                tests.append(Declaration(words[0], [words[1], *words[2:]], folder=folder))
                by_name[words[0]].append(tests[-1])
                by_folder[folder].append(tests[-1])
        elif command == "set_tests_properties":
            for name, value in _pairs(words):
                for test in (
                    t for each in words[: words.index("PROPERTIES")] for t in by_name[each]
                ):
                    if name == "WORKING_DIRECTORY":
                        test.folder = value
                        by_folder[value].append(test)
                    else:
                        test.properties += (name, value)
        else:  # A folder's labels go to the tests that run in it.
            folder = folders[-1].replace(os.sep, "/")
            for labels in (value for name, value in _pairs(words) if name == "LABELS"):
                for test in (each for each in by_folder[folder] if each.folder == folder):
                    test.properties += ("LABELS", labels)
    return tests


def declared_again(tests: Sequence[Declaration]) -> str:
    """Returns a CTestTestfile.cmake in which each test has an alias that `place_of` reads."""
    lines = []
    for place, test in enumerate(tests):
        properties = " ".join(map(quoted, ("WORKING_DIRECTORY", test.folder, *test.properties)))
        lines.append(f"add_test({_ALIAS}{place} {' '.join(map(quoted, test.command))})\n")
        lines.append(f"set_tests_properties({_ALIAS}{place} PROPERTIES {properties})\n")
    return "".join(lines)


def place_of(alias: str) -> int | None:
    return int(alias.removeprefix(_ALIAS)) if alias.startswith(_ALIAS) else None


def _pairs(words: list[str]) -> Iterator[tuple[str, str]]:
    rest = words[words.index("PROPERTIES") + 1 :]
    return zip(rest[::2], rest[1::2], strict=False)
