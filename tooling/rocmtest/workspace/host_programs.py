"""Tells a program that was built for the `host` platform, whose kernels never reach a GPU."""

import functools
import os
from collections.abc import Mapping

from rocmtest.workspace.build_identity import with_libraries


def is_built_for_host(path: str, environ: Mapping[str, str]) -> bool:
    """The kernels may also be in a library that it loads."""
    return _is_for_host(path, environ.get("LD_LIBRARY_PATH", ""))


@functools.cache
def _is_for_host(path: str, library_path: str) -> bool:
    return os.path.isfile(path) and any(
        elf.is_for_host for _, elf in with_libraries({path}, library_path)
    )
