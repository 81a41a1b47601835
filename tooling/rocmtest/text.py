"""Turns names from the operating system into text for a database, a server or a terminal."""

import re

_SURROGATES = re.compile("[\ud800-\udfff]+")


def readable(text: str) -> str:
    """Decodes the bytes that Python has kept as surrogates. Most of those are UTF-8."""
    return _SURROGATES.sub(_decoded, text)


def _decoded(run: re.Match[str]) -> str:
    try:
        return run[0].encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:  # An escape in JSON may give half of a surrogate pair.
        return "\N{REPLACEMENT CHARACTER}"
