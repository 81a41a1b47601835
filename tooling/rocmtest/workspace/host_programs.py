"""Recognises a program that was built for `host`, whose kernels never reach a GPU."""

import functools
import os
from collections.abc import Mapping

from rocmtest.workspace.build_identity import with_libraries


def is_built_for_host(path: str, environ: Mapping[str, str]) -> bool:
    """Checks the program and its libraries, since any of them may hold the kernels."""
    return _is_for_host(path, environ.get("LD_LIBRARY_PATH", ""))


@functools.cache
def _is_for_host(path: str, library_path: str) -> bool:
    return os.path.isfile(path) and any(
        elf.is_for_host for _, elf in with_libraries({path}, library_path)
    )
