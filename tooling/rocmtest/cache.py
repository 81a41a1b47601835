"""Chooses the cache folder.

The .pyz runs this file before it has unpacked anything, so it imports only the standard library.
"""

import atexit
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path


def cache_folder(environ: Mapping[str, str]) -> Path:
    """Returns the user's cache if it is writable, and otherwise a private temporary folder."""
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    home_cache = environ.get(variable) or os.path.expanduser("~/.cache")
    preferred = Path(environ.get("ROCMTEST_CACHE_DIR") or Path(home_cache, "rocmtest"))
    # With no home at all, "~" stays as it is and would name a folder here.
    if not str(preferred).startswith("~") and _is_writable(preferred):
        # pytest's cache plugin crashes on `..`, which may also follow a link.
        return preferred.resolve() if ".." in preferred.parts else preferred.absolute()
    if sys.platform != "win32":
        fallback = Path(tempfile.gettempdir(), f"rocmtest-{os.getuid()}")
        if _is_writable(fallback) and _is_private(fallback, os.getuid()):
            return fallback
    # Code is run from the cache, so a folder that someone else prepared will not do.
    throwaway = tempfile.mkdtemp(prefix="rocmtest-")
    atexit.register(shutil.rmtree, throwaway, ignore_errors=True)
    return Path(throwaway)


def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK | os.X_OK)


def _is_private(folder: Path, user: int) -> bool:
    status = folder.lstat()
    shared = status.st_mode & (stat.S_IWGRP | stat.S_IWOTH)
    return stat.S_ISDIR(status.st_mode) and status.st_uid == user and not shared
