"""Keeps credentials out of what is stored and uploaded, which anyone may read on the server."""

import hashlib
import re
import shlex
from itertools import pairwise

_USER_IN_URL = re.compile(r"""(?<=://)[^\s/'"]+@""")
#: The lengths are bounded, so that a line of nothing but `://` takes no quadratic time.
_QUERY_IN_URL = re.compile(r"""(://[^\s?'"]{0,2000}\?)[^\s'"]+""")
_VARIABLES_IN_URL = r"""(?<=://)(\$\{\w+\}:?)+@|\?(\w+=\$\{\w+\}&?)+(?=[\s'"]|$)"""
_SELECTORS = ("-k", "-m")


def without_credentials(text: str) -> str:
    """Removes the user, the password and the query from every URL in the text."""
    return _QUERY_IN_URL.sub(r"\1...", _USER_IN_URL.sub("...@", text))


def public_arguments(arguments: str) -> str:
    """Removes credentials. A digest is added, so that editing them starts a new history."""
    # A variable's name is no secret, and the entry is recorded as it was written.
    literal = re.sub(_VARIABLES_IN_URL, "", arguments)
    if without_credentials(literal) == literal:
        return arguments
    digest = hashlib.sha256(arguments.encode(errors="replace")).hexdigest()[:4]
    return f"{without_credentials(arguments)} #{digest}"


def outline_of(command: str) -> str:
    """Keeps the program, the options' names, -k and -m. Any other value may be a secret."""
    words = shlex.split(command)
    kept = words[:1]
    for before, word in pairwise(words):
        if before in _SELECTORS or re.fullmatch(r"-[km].*|--[\w-]+|-\w", word):
            kept.append(word)
        else:
            option = re.match(r"--[\w-]+=", word)
            kept.append(f"{option[0] if option else ''}...")
    return shlex.join(kept)
