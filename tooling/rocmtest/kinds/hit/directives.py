"""Reads the directives of one file, in any of the three dialects."""

import os
import re
from typing import NamedTuple

EXCLUSIONS = frozenset(
    f"EXCLUDE_HIP_{what}" for what in ("PLATFORM", "RUNTIME", "COMPILER", "LIB_TYPE")
)
_OPTIONS = frozenset(f"{tool}_OPTIONS" for tool in ("HIPCC", "HCC", "NVCC", "CLANG", "LINK"))
#: The clauses that each directive takes. Anywhere else these are ordinary words.
KEYWORDS: dict[str, frozenset[str]] = {
    "BUILD": EXCLUSIONS | _OPTIONS | {"DEPENDS"},
    "BUILD_CMD": EXCLUSIONS | {"DEPENDS"},
    "CMAKECMD": frozenset(),
    "RUN": EXCLUSIONS,
    "RUN_NAMED": EXCLUSIONS,
    "TEST": EXCLUSIONS,
    "TEST_NAMED": EXCLUSIONS,
}

# Starting with a literal lets the search skip ahead, several times faster than starting with ^.
_DIRECTIVE = re.compile(
    rb"\*[ \t]*(BUILD(?:_CMD)?|(?:RUN|TEST)(?:_NAMED)?|CMAKECMD)[ \t]*:([^\n]*)"
)
_BEFORE_THE_STAR = b" \t\xef\xbb\xbf"


class Directive(NamedTuple):
    kind: str
    line: int
    #: The words before the first clause, placeholders and all.
    words: list[str]
    clauses: dict[str, list[str]]


def parse(content: bytes) -> list[Directive]:
    if b"\r" in content:
        content = b"\n".join(content.splitlines())
    directives = []
    line, counted_to = 1, 0
    for match in _DIRECTIVE.finditer(content):
        star = match.start()
        line += content.count(b"\n", counted_to, star)
        counted_to = star
        if content[content.rfind(b"\n", 0, star) + 1 : star].strip(_BEFORE_THE_STAR) in (b"", b"/"):
            directives.append(_directive(match[1].decode(), line, os.fsdecode(match[2])))
    return directives


def _directive(kind: str, line: int, text: str) -> Directive:
    keywords = KEYWORDS[kind]
    words: list[str] = []
    clauses: dict[str, list[str]] = {}
    current = words
    for word in text.split():
        if word in keywords:
            current = clauses.setdefault(word, [])
        elif word == "*/":
            break
        else:
            current.append(word)
    return Directive(kind, line, words, clauses)
