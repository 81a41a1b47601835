"""Keeps a run with many threads inside a limit on its address space, as `ulimit -v` sets."""

import sys

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Makes all threads share one heap, since glibc would reserve 64 MiB for each."""
    if sys.platform == "win32":
        return
    import resource

    if resource.getrlimit(resource.RLIMIT_AS)[0] != resource.RLIM_INFINITY:
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):  # musl has no mallopt.
            mallopt(_M_ARENA_MAX, 1)
