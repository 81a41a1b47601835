"""Keeps a preloaded AddressSanitizer from failing a command for leaks that are not the tests'.

A CI script may put the sanitizer into LD_PRELOAD for its tests, as TheRock's does for hip-tests.
It is then loaded into Python too, and into the tools that find the GPUs. Both leak at their exit,
and the sanitizer would change their exit status to 1.
"""

import atexit
import contextlib
import os
import re
import sys
from collections.abc import Iterator, Mapping

_LIBRARY = r"lib(clang_rt\.)?[al]san\b"


def without_leak_checker(environ: Mapping[str, str]) -> Mapping[str, str]:
    """Returns the variables for a tool that is not under test. Other preloaded libraries stay."""
    if not _is_preloaded(environ):
        return environ
    libraries = re.split("[: ]", environ["LD_PRELOAD"])
    kept = ":".join(each for each in libraries if not re.search(_LIBRARY, each))
    return {**environ, "LD_PRELOAD": kept}


@contextlib.contextmanager
def exiting_without_leak_check() -> Iterator[None]:
    """If the block raises SystemExit, the process ends with that status and is not checked."""
    statuses: list[int] = []
    if _is_preloaded(os.environ):
        # Exit handlers run in reverse order, so those that the block adds still run before this.
        atexit.register(_exit_at_once, statuses)
    try:
        yield
    except SystemExit as ending:
        statuses.append(ending.code if isinstance(ending.code, int) else int(bool(ending.code)))
        raise


def _is_preloaded(environ: Mapping[str, str]) -> bool:
    return "LD_PRELOAD" in environ and bool(re.search(_LIBRARY, environ["LD_PRELOAD"]))


def _exit_at_once(statuses: list[int]) -> None:
    if statuses:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            with contextlib.suppress(OSError, ValueError):  # It may be closed, or have no reader.
                stream.flush()
        os._exit(statuses[0])
