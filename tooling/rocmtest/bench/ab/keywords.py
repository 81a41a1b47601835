"""`-k` as pytest has it, for a command that does not run pytest."""

import re
from collections.abc import Callable

from rocmtest.errors import SettingError


def matcher(expression: str) -> Callable[[str], bool]:
    """Words match any part of a name, in any case. With no word, every name matches."""
    tokens = re.findall(r"[()]|[^\s()]+", expression)

    def matches(name: str) -> bool:
        left = tokens[::-1]

        def take(token: str) -> bool:
            return left[-1:] == [token] and bool(left.pop())

        def joined(word: str, part: Callable[[], bool]) -> list[bool]:
            values = [part()]
            while take(word):
                values.append(part())
            return values

        def either() -> bool:
            return any(joined("or", lambda: all(joined("and", single))))

        def single() -> bool:
            if take("not"):
                return not single()
            if take("("):
                value = either()
                if not take(")"):
                    raise SettingError(f"-k {expression!r} lacks a closing bracket")
                return value
            if not left or left[-1] in ("and", "or", ")"):
                raise SettingError(f"-k {expression!r} lacks a word")
            return left.pop().lower().replace("::", "/") in name.lower()

        value = either() if left else True
        if left:
            raise SettingError(f"-k {expression!r} needs `and` or `or` before {left[-1]!r}")
        return value

    try:
        matches("")
    except RecursionError:
        raise SettingError("-k is nested too deeply") from None
    return matches
