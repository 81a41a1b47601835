"""Keeps a run with many threads inside a limit on its address space, as `ulimit -v` sets."""

import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """glibc would otherwise reserve 64 MiB for each thread that allocates."""
    if sys.platform == "win32":
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has none
            mallopt(_M_ARENA_MAX, 1)
