"""Starts the warden, a process that outlives the run and cleans up, and sends it messages.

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

#: The channel to the warden is kept by process id, so that a fork of the run has none.
_channels: dict[int, Tell] = {}


def start(*, is_first: bool = True) -> bool:
    """Returns only in the run's process. `is_first` says that no user code has run in it yet."""
    if not _channels and (tell := guarding.start(is_first)):
        _channels[os.getpid()] = tell
    return bool(_channels)


def is_started() -> bool:
    return bool(_channels)


def hand_over() -> None:
    """Says that another command will replace this process, and that its exit status counts."""
    _tell("handed over", None)


def start_again(command: Sequence[str], environ: Mapping[str, str]) -> NoReturn:
    """Replaces this process with a command in which `start` is called early enough."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.flush()
    guarding.start_again(command, environ)


def keep_lock(descriptor: int) -> None:
    """On Linux, keeps this lock until all the run's programs are gone, unless the run frees it."""
    _tell("lock", None, [descriptor])


def keep_synced(descriptor: int, path: os.PathLike[str]) -> None:
    """Makes the warden sync this file to the disk within a second of each write."""
    _tell("journal", os.path.abspath(path), [descriptor])


def on_death(salvage: Salvage) -> None:
    """Gives the warden a function to call if the run dies or stops too slowly. It is pickled."""
    _tell("salvage", pickle.dumps(salvage))


def on_early_death(tidy: Callable[[], None] | None) -> None:
    """Like `on_death`, for a run that dies before it has anything to report. None cancels it."""
    _tell("tidy", pickle.dumps(tidy))


def on_tick(look: Callable[[], None]) -> None:
    """Gives the warden a function to call twice a second, until the run ends or is debugged."""
    _tell("look", pickle.dumps(look))


def allow_slow_stop() -> None:
    """Keeps the warden from killing a run that is writing its reports, or is in a debugger."""
    _tell("slow", None)


def end_with(status: int) -> None:
    """Tells the warden the exit status. A run that ends without this call counts as having died."""
    _tell("status", int(status))


def _tell(subject: str, value: object, descriptors: Sequence[int] = ()) -> None:
    message = pickle.dumps((subject, value))
    if (tell := _channels.get(os.getpid())) and len(message) <= LONGEST_MESSAGE:
        with contextlib.suppress(OSError):  # The warden was killed, which ends the run anyway.
            tell(message, descriptors)
