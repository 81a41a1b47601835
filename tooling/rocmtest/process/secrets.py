"""Keeps secrets out of the commands that we show and save.

No name tells whether a variable is secret, so every inherited value counts as one unless it is
on the list in `environment`. Where a test has copied such a value into an argument or a variable
of its own, the command refers to the inherited variable instead.
"""

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence

from rocmtest.process.conventions import WINDOWS
from rocmtest.process.environment import RUNTIME_VARIABLES, Environment
from rocmtest.process.windows import cmd

_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CRED|AUTH|COOKIE|WEBHOOK"
    r"|(^|_)(PASS|PAT|PW|PSW|JWT|DSN)($|_)|_PWD$"
)
_PLAINLY_A_SETTING = re.compile(r"(?i)\d{0,3}|on|off|true|false|yes|no")
_SECRET_IN_URL = re.compile(r"://(?:[^/@\s]+@|[^?\s]*\?\w+=)")
#: A shorter value, such as `1` or `true`, would turn up in commands by chance.
_SHORTEST_SECRET = 8
#: An assignment as `env` takes it. It may also be inside the value of --wrapper.
_ASSIGNMENT = re.compile(r"(?<![\w-])([A-Z][A-Z0-9_]*)=([^\s'\"]+)")
_BETWEEN_PATHS = "=,; '\"" + os.pathsep
_LONGEST_PATH = 4096


def looks_secret(name: str, value: str) -> bool:
    """Guesses whether a value that a test or a user has spelled out is a secret."""
    is_named_so = _SECRET_NAME.search(name) and not _PLAINLY_A_SETTING.fullmatch(value)
    return bool(is_named_so or _SECRET_IN_URL.search(value))


def secrets_in(env: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables whose values must be hidden. A plain mapping is all inherited."""
    inherited = env.inherited if isinstance(env, Environment) else env
    unlisted = {name: value for name, value in inherited.items() if name not in RUNTIME_VARIABLES}
    return {name: value for name, value in env.items() if looks_secret(name, value)} | unlisted


def variables_by_value(secrets: Mapping[str, str], words: Sequence[str]) -> dict[str, str]:
    """Maps each secret in these words to the variable that is shown in its place."""
    typed = [pair for word in words for pair in _ASSIGNMENT.findall(word) if looks_secret(*pair)]
    return {
        value: re.sub(r"(?a)^(?=\d)|\W", "_", name)  # A shell cannot spell every name.
        for name, value in (*typed, *secrets.items())
        if len(value) >= _SHORTEST_SECRET and any(_gives_away(word, value) for word in words)
    }


def _gives_away(word: str, value: str) -> bool:
    """Says whether the word reveals the value.

    A file's name does not, even if it has HOME in it.
    """
    at = word.find(value)
    while at >= 0:
        end = at + len(value)
        while end < len(word) and word[end] not in f"{_BETWEEN_PATHS}/\\":
            end += 1
        starts = range(at, max(at - _LONGEST_PATH, -1), -1)
        paths = (word[i:end] for i in starts if not i or word[i - 1] in _BETWEEN_PATHS)
        if not any(map(os.path.lexists, paths)):
            return True
        at = word.find(value, at + 1)
    return False


def shell_word(word: str) -> str:
    return cmd.join([word], {}) if WINDOWS else shlex.quote(word)


def shell_words(words: Iterable[str], secrets: Mapping[str, str]) -> str:
    """Returns a command for sh or cmd, in which each secret is replaced by its variable."""
    words = list(words)
    names = variables_by_value(secrets, words)
    if WINDOWS:
        return cmd.command(words, names)
    if not names:
        return shlex.join(words)
    pattern = re.compile(f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})")

    def quote(word: str) -> str:
        parts = [part for part in pattern.split(word) if part] or [""]
        # With the question mark, a shell that lacks the variable says so and runs nothing.
        return "".join(
            f'"${{{names[part]}?}}"' if part in names else shlex.quote(part) for part in parts
        )

    return " ".join(map(quote, words))


def public_name(command: Sequence[str], secrets: Mapping[str, str]) -> str:
    """Names a command for a public page, by its program and a digest of its arguments."""
    name = os.path.basename(command[0])
    if len(command) == 1:
        return shlex.quote(name)
    # A token that is renewed must not change the digest.
    shown = shell_words([name, *command[1:]], secrets)
    return f"{shlex.quote(name)} #{hashlib.sha256(os.fsencode(shown)).hexdigest()[:6]}"
