"""Tells a program's framework from its file, since asking an unknown program would run it."""

from rocmtest.kinds.signs import has_any

_GOOGLETEST = (b"gtest_list_tests", b"libgtest.", b"libgtest_main.", b"gtest.dll")


def is_googletest(path: str) -> bool:
    return has_any(path, _GOOGLETEST)


def is_doctest(path: str) -> bool:
    return has_any(path, (b"[doctest] ",))
