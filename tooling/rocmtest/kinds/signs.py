"""Looks for text in a program's file, which tells its framework without starting it."""

import functools
import mmap


@functools.cache
def has_any(path: str, signs: tuple[bytes, ...], end: int = 1 << 40) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data[:2] != b"#!" and any(data.find(sign, 0, end) >= 0 for sign in signs)
    except (OSError, ValueError):  # The latter is for an empty file.
        return False
