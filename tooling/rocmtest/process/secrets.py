"""Keeps the secrets in an environment out of the commands that we show and save."""

import re
import shlex
from collections.abc import Iterable, Mapping

from rocmtest.process.conventions import WINDOWS
from rocmtest.process.windows import cmd

_SECRET_NAME = re.compile(
    r"(?i)KEY|TOKEN|SECRET|PASSW|PASSPHRASE|CREDENTIAL|AUTH|COOKIE|WEBHOOK"
    r"|(^|_)(PASS|PAT|PW|JWT|DSN)($|_)|_PWD$"
)
_PLAINLY_A_SETTING = re.compile(r"(?i)\d{0,3}|on|off|true|false|yes|no")
_PASSWORD_IN_URL = re.compile(r"://[^/@\s]+@")
#: A shorter value, such as `1` or `true`, would turn up in commands by chance.
_SHORTEST_SECRET = 8


def secrets_in(env: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in env.items()
        if (_SECRET_NAME.search(name) and not _PLAINLY_A_SETTING.fullmatch(value))
        or _PASSWORD_IN_URL.search(value)
    }


def variables_by_value(secrets: Mapping[str, str]) -> dict[str, str]:
    """Those that a command can use in place of their values."""
    return {
        value: name
        for name, value in secrets.items()
        if len(value) >= _SHORTEST_SECRET and name.isidentifier()
    }


def shell_word(word: str) -> str:
    return cmd.join([word], {}) if WINDOWS else shlex.quote(word)


def shell_words(words: Iterable[str], secrets: Mapping[str, str]) -> str:
    """A command for sh or cmd, with each secret turned into a use of its variable."""
    names = variables_by_value(secrets)
    if WINDOWS:
        return cmd.command(list(words), names)
    if not names:
        return shlex.join(words)
    pattern = re.compile(f"({'|'.join(map(re.escape, sorted(names, key=len, reverse=True)))})")

    def quote(word: str) -> str:
        parts = [part for part in pattern.split(word) if part] or [""]
        return "".join(
            f'"${names[part]}"' if part in names else shlex.quote(part) for part in parts
        )

    return " ".join(map(quote, words))
