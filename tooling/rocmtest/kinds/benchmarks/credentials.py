"""Keeps credentials out of what is stored and uploaded, which anyone may read on the server."""

import re
import shlex

_USER_IN_URL = re.compile(r"""(?<=://)[^\s/'"]+@""")
#: The lengths are bounded, so that a line of nothing but `://` takes no quadratic time.
_QUERY_IN_URL = re.compile(r"""(://[^\s?'"]{0,2000}\?)[^\s'"]+""")
_SELECTORS = ("-k", "-m")


def without_credentials(text: str) -> str:
    """Any URL in it loses its user, its password and its query."""
    return _QUERY_IN_URL.sub(r"\1...", _USER_IN_URL.sub("...@", text))


def outline_of(command: str) -> str:
    """Only the program, the options' names and the selection. Any other value may be a secret."""
    words = shlex.split(command)
    kept = words[:1]
    for before, word in zip(words, words[1:], strict=False):
        if before in _SELECTORS or re.fullmatch(r"-[km].*|--[\w-]+|-\w", word):
            kept.append(word)
        else:
            option = re.match(r"--[\w-]+=", word)
            kept.append(f"{option[0] if option else ''}...")
    return shlex.join(kept)
