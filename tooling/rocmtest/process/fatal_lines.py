"""Finds the line of a program's output that tells why it failed."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator

#: These start with plain text, so that each is found quickly in a huge log.
_FATAL = (
    *("Memory access fault", "Sanitizer: ", "runtime error: ", "terminate called"),
    *("Assertion .{1,200} failed", "FAILED:", ": Failure\n", "\nE   ", "Segmentation fault"),
    *("FATAL", "fatal error", "Fatal(?: Python)? error"),
)
#: A shorter text might be anywhere in a log by chance.
_SHORTEST_QUOTE = 8
_LONGEST_QUOTE = 200
#: This matches what a headline adds to the program's words, such as ` (SIGABRT)`.
_ADDED = re.compile(r" \(\w+\)(?=$|; )|; ")
_IN_QUOTES = re.compile(r"""(?<= )(['"])(.+?)\1(?=[,;]|$)""")
#: How many characters are kept before and after the place.
_BEFORE, _AFTER = 2000, 6000
#: Guessing takes a pass over the text for each pattern, so it stops after this many blocks.
_MOST_BLOCKS = 64


def fatal_place(text: str, headline: str) -> int:
    """Returns an offset in the line that the headline quotes or that looks fatal, or else -1."""
    for patterns in (*([each] for each in _quotations(headline)), _FATAL):
        if (at := _first(patterns, text)) >= 0:
            return at
    return -1


def lines_to_keep(shown: str, blocks: Callable[[], Iterable[str]], headline: str) -> str:
    """Returns the lines around the fatal one, unless `shown` has it. `blocks` gives the text."""
    for patterns in (*([each] for each in _quotations(headline)), _FATAL):
        if _first(patterns, shown) >= 0:
            return ""
        for block in itertools.islice(blocks(), _MOST_BLOCKS if patterns is _FATAL else None):
            if (at := _first(patterns, block)) >= 0:
                before, after = block[max(at - _BEFORE, 0) : at], block[at : at + _AFTER]
                # Only whole lines are kept, unless the fatal one is itself enormous.
                before = before.split("\n", 1)[-1] if at > _BEFORE else before
                return before + after.rsplit("\n", 1)[0]
    return ""


def _first(patterns: Iterable[str], text: str) -> int:
    found = filter(None, (re.search(pattern, text) for pattern in patterns))
    return min((match.start() + match[0].startswith("\n") for match in found), default=-1)


def _quotations(headline: str) -> Iterator[str]:
    """Yields patterns for the parts of a headline that may quote the output, with any spacing."""
    quoted = [found[2] for found in _IN_QUOTES.finditer(headline)][:1]
    for text in dict.fromkeys([_ADDED.split(headline)[0], *quoted]):
        if len(text) >= _SHORTEST_QUOTE:
            yield r"\s+".join(map(re.escape, text[:_LONGEST_QUOTE].split()))
