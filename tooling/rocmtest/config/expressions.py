"""Parses the expressions of -k and -m as pytest does, for the commands that do not run pytest."""

import re
from collections.abc import Callable

from rocmtest.errors import SettingError

#: An expression is called with a function that says whether a word is true.
Expression = Callable[[Callable[[str], bool]], bool]
_WORD = re.compile(r"[\w:+\-.\[\]\\/]+")


def compile_expression(text: str) -> Expression:
    """Compiles an expression. An empty one is always true."""
    left = re.findall(r"[()]|[^\s()]+", text)[::-1]

    def take(token: str) -> bool:
        return left[-1:] == [token] and bool(left.pop())

    def joined(operator: str, part: Callable[[], Expression]) -> Expression:
        parts, combine = [part()], any if operator == "or" else all
        while take(operator):
            parts.append(part())
        return lambda is_true: combine(each(is_true) for each in parts)

    def either() -> Expression:
        return joined("or", lambda: joined("and", single))

    def single() -> Expression:
        if take("not"):
            negated = single()
            return lambda is_true: not negated(is_true)
        if take("("):
            inner = either()
            if not take(")"):
                raise SettingError(f"{text!r} lacks a closing bracket")
            return inner
        if not left or left[-1] in ("and", "or", ")"):
            raise SettingError(f"{text!r} lacks a word")
        if not _WORD.fullmatch(word := left.pop()):
            raise SettingError(f"{text!r} has {word!r}, which is not a word")
        return lambda is_true: is_true(word)

    try:
        expression = either() if left else lambda is_true: True
        expression(lambda word: False)
    except RecursionError:
        raise SettingError(f"{text[:20]!r}... is nested too deeply") from None
    if left:
        raise SettingError(f"{text!r} needs `and` or `or` before {left[-1]!r}")
    return expression


def is_expression(text: str) -> bool:
    try:
        compile_expression(text)
    except SettingError:
        return False
    return True
