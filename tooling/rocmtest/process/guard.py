"""Puts a run in the care of a warden, and tells that what it needs to know.

Without `start`, the other functions here do nothing.
"""

import contextlib
import os
import pickle
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from rocmtest.process.warden import LONGEST_MESSAGE, Salvage, Tell

if sys.platform == "win32":
    from rocmtest.process.windows import guarding
else:
    from rocmtest.process.linux import guarding

#: By the id of the run's process, so that a fork of it has none.
_channels: dict[int, Tell] = {}


def start(*, is_first: bool = True) -> bool:
    """Returns only in the run. `is_first` if none of the user's code has run in this process."""
    if not _channels and (tell := guarding.start(is_first)):
        _channels[os.getpid()] = tell
    return bool(_channels)


def is_started() -> bool:
    return bool(_channels)


def hand_over() -> None:
    """Another command will take this process's place, and its exit status is to count."""
    _tell("handed over", None)


def start_again(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    """Gives this process's place to a command in which `start` will come early enough."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    guarding.start_again(command, environ)


def keep_lock(descriptor: int) -> None:
    """On Linux, unless the run frees it, this lock then lasts until all its programs are gone."""
    _tell("lock", None, [descriptor])


def keep_synced(descriptor: int, path: os.PathLike[str]) -> None:
    """What is written to this file then reaches the disk within a second."""
    _tell("journal", os.path.abspath(path), [descriptor])


def on_death(salvage: Salvage) -> None:
    """It is pickled, and the warden calls it if the run dies, or is too slow to stop."""
    _tell("salvage", pickle.dumps(salvage))


def on_early_death(tidy: Callable[[], None] | None) -> None:
    """Likewise, for a run that dies before it has anything to report. None takes it back."""
    _tell("tidy", pickle.dumps(tidy))


def on_tick(look: Callable[[], None]) -> None:
    """Likewise, and the warden calls it twice a second until the run ends or enters a debugger."""
    _tell("look", pickle.dumps(look))


def allow_slow_stop() -> None:
    """The run is writing its reports, or is in a debugger, and must not be killed as slow."""
    _tell("slow", None)


def end_with(status: int) -> None:
    """A run that ends without this has died, whatever its exit status."""
    _tell("status", int(status))


def _tell(subject: str, value: object, descriptors: Sequence[int] = ()) -> None:
    message = pickle.dumps((subject, value))
    if (tell := _channels.get(os.getpid())) and len(message) <= LONGEST_MESSAGE:
        with contextlib.suppress(OSError):  # the warden was killed, which ends the run anyway
            tell(message, descriptors)
