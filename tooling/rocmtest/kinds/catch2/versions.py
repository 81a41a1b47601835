"""Tells Catch2's major version from a program's file."""

from rocmtest.kinds.signs import has_any

#: Version 3 exits with this status if every case was skipped.
ALL_SKIPPED = 4
#: Many tests ask, so the search stops before the device code that makes programs huge.
_SEARCHED_BYTES = 64 << 20
_VERSION_3 = (b"Catch2TestRun", b"libCatch2.so.3", b"libCatch2d.so.3")


def is_version_2(path: str) -> bool:
    return has_any(path, (b" is a Catch v",), _SEARCHED_BYTES)


def major_in(path: str) -> int:
    """Returns Catch2's major version, or 0 if the file does not show one."""
    return 2 if is_version_2(path) else 3 if has_any(path, _VERSION_3, _SEARCHED_BYTES) else 0
