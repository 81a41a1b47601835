"""Tells from a program's file which framework it uses. Asking would run any other program again."""

from rocmtest.kinds.catch2.versions import is_version_2
from rocmtest.kinds.signs import has_any

_GOOGLETEST = (b"gtest_list_tests", b"libgtest.", b"libgtest_main.", b"gtest.dll")


def is_googletest(path: str) -> bool:
    return has_any(path, _GOOGLETEST)


def is_doctest(path: str) -> bool:
    return has_any(path, (b"[doctest] ",))


def is_catch2_2(path: str) -> bool:
    """Version 3 announces itself when it starts, so its output is enough."""
    return is_version_2(path)
