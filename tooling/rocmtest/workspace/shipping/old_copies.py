"""Removes the working copies that no run has used for a week, whichever suite they belong to."""

import contextlib
import os
import shutil
import time
from pathlib import Path

from rocmtest.process.locking import try_lock

_SECONDS_KEPT = 7 * 24 * 3600


def remove_old_copies(copies: Path) -> None:
    """A copy that cannot be removed is left for a later run, and does not stop this one."""
    for claim in copies.glob("*/*.lock"):
        folder = claim.with_suffix("")
        with contextlib.suppress(OSError):
            if folder.name.isdecimal() and folder.is_dir() and not folder.is_symlink():
                _remove_if_old(folder, claim)


def _remove_if_old(folder: Path, claim: Path) -> None:
    # Every run rewrites the lock file of the copy that it takes.
    if time.time() - claim.stat().st_mtime < _SECONDS_KEPT:
        return
    # The lock file itself stays, because another run may have opened it already.
    with claim.open("r+b") as lock:
        if try_lock(lock.fileno()):
            folder.with_suffix(".json").unlink(missing_ok=True)
            _make_writable(str(folder))
            shutil.rmtree(folder)


def _make_writable(folder: str) -> None:
    """A test may have left read-only folders behind."""
    os.chmod(folder, 0o700)
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            _make_writable(entry.path)
