"""Tells from a program's file which framework it uses. Asking would run any other program again."""

import functools
import mmap

_GOOGLETEST = (b"gtest_list_tests", b"libgtest.", b"libgtest_main.", b"gtest.dll")
#: Version 3 announces itself when it starts, so its output is enough.
_CATCH2_2 = (b" is a Catch v",)


def is_googletest(path: str) -> bool:
    return _has_any(path, _GOOGLETEST, 1 << 40)


def is_doctest(path: str) -> bool:
    return _has_any(path, (b"[doctest] ",), 1 << 40)


def is_catch2_2(path: str) -> bool:
    """Every silent test asks this, so it stops before the device code that makes programs huge."""
    return _has_any(path, _CATCH2_2, 64 << 20)


@functools.cache
def _has_any(path: str, signs: tuple[bytes, ...], end: int) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data[:2] != b"#!" and any(data.find(sign, 0, end) >= 0 for sign in signs)
    except (OSError, ValueError):  # the latter if it is empty
        return False
