"""Names from the operating system, as text that a database, a server or a terminal takes."""

import re

_SURROGATES = re.compile("[\ud800-\udfff]+")


def readable(text: str) -> str:
    """Python keeps the bytes that its locale cannot decode as surrogates. Most are UTF-8."""
    return _SURROGATES.sub(_decoded, text)


def _decoded(run: re.Match[str]) -> str:
    try:
        return run[0].encode(errors="surrogateescape").decode(errors="replace")
    except UnicodeEncodeError:  # half of a pair, from an escape in JSON
        return "\N{REPLACEMENT CHARACTER}"
