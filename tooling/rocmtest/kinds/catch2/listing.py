"""Asks a Catch2 program for its cases."""

import re
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree import ElementTree

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.catch2.versions import major_in
from rocmtest.kinds.programs import Program, side_by_side
from rocmtest.process import Finished
from rocmtest.process.conventions import path_argument

_VERSION = r"(?m)^framework: +Catch.*\n^version: +(\d+)\."
#: These arguments list hidden cases too, in an order that does not change.
_ALL = ("*", "--order", "decl")
#: Catch2 escapes the other control characters itself.
_NOT_XML = re.compile(rb"[\x0b\x0c]")
_LARGEST_LIST = 1 << 28


class Listed(NamedTuple):
    name: str
    #: The tags, without their brackets.
    tags: tuple[str, ...]
    #: Its file and line.
    place: str


def listed_by(program: Program, sandbox: Sandbox) -> tuple[int, list[Listed]]:
    """Returns Catch2's major version and the cases. There is at least one case."""
    program.refuse_if_unusable()
    major = major_in(str(program.path)) or _major_by_asking(program, sandbox)
    cases, finished = (_from_version_2 if major < 3 else _from_version_3)(program, sandbox)
    if cases is None:
        raise program.listing_error(f"{finished.ending} and gave no list of its cases", finished)
    if not cases:
        raise program.listing_error("has no test cases", finished)
    return major, cases


def _major_by_asking(program: Program, sandbox: Sandbox) -> int:
    finished = program.run(sandbox, ["--libidentify"])
    if not (version := finished.log.search(_VERSION)):
        fault = f"{finished.ending} and gave no version for --libidentify; is it a Catch2 program?"
        raise program.listing_error(fault, finished)
    return int(version[1])


def _from_version_3(program: Program, sandbox: Sandbox) -> tuple[list[Listed] | None, Finished]:
    path = sandbox.folder / "cases.xml"
    finished = program.run(
        sandbox, [*_ALL, "--list-tests", "--reporter", "xml", "--out", path_argument(path)]
    )
    try:
        root = ElementTree.fromstring(_NOT_XML.sub(_escaped, path.read_bytes()))
    except (OSError, ElementTree.ParseError):
        return None, finished
    cases = [
        Listed(
            case.findtext("Name", ""),
            tags_in(case.findtext("Tags", "")),
            f"{case.findtext('SourceInfo/File')}:{case.findtext('SourceInfo/Line')}",
        )
        for case in root.iter("TestCase")
    ]
    return cases if finished.ok else None, finished


def _escaped(character: re.Match[bytes]) -> bytes:
    return b"\\x%02X" % character[0][0]


def _from_version_2(program: Program, sandbox: Sandbox) -> tuple[list[Listed] | None, Finished]:
    """Combines two lists, one with the whole names and one with the tags.

    Catch2 2 exits with the number of cases, so its exit status shows no error.
    """
    twin = sandbox.twin("tags")
    named, finished = side_by_side(
        lambda: program.run(sandbox, [*_ALL, "--list-test-names-only", "--verbosity", "high"]),
        lambda: program.run(twin, [*_ALL, "--list-tests", "--use-colour", "no"]),
    )
    if named.crashed:
        return None, named
    text = named.log.tail(_LARGEST_LIST).decode(errors="surrogateescape")
    names = re.findall(r"(?m)^(.+)\t@(.+[:(]\d+\)?)\r?$", text)
    table = re.search(
        r"(?ms)^Matching test cases:\n(.*)^(\d+) matching test case",
        finished.log.excerpt(_LARGEST_LIST),
    )
    entries = re.split(r"(?m)^ {2,3}(?=\S)", table[1])[1:] if table else []
    if not table or not len(names) == len(entries) == int(table[2]):
        return None, finished
    cases = [
        Listed(re.sub(r'^"(#.*)"$', r"\1", name), _wrapped_tags(entry.splitlines()), place)
        for (name, place), entry in zip(names, entries, strict=True)
    ]
    return cases, finished


def _wrapped_tags(lines: Sequence[str]) -> tuple[str, ...]:
    return tags_in("".join(line.lstrip() for line in lines if line.startswith(" " * 6)))


def tags_in(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\[([^\]]+)\]", text))
