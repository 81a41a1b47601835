"""Prepares a worker's own process, starting before pytest is imported."""

import contextlib
import gc
import os
from collections.abc import Iterator
from typing import Any

from rocmtest.engine.confinement import DEVICE_VARIABLES, within_lease
from rocmtest.process.resident import OwnStacks

#: This is set only in a worker.
stacks: OwnStacks | None = None
#: Imported modules and collected tests live until the worker exits, so searching them for garbage
#: is mostly wasted time.
_WHILE_IMPORTING, _USUAL_THRESHOLDS = 200_000, gc.get_threshold()
_Environ: Any = type(os.environ)


def prepare(stacks_file: str, has_debugger: bool, our_output: int | None) -> None:
    global stacks
    gc.set_threshold(_WHILE_IMPORTING)
    stacks = OwnStacks(stacks_file, waits_for_debugger=has_debugger)
    if our_output:
        os.dup2(our_output, 1)
        os.close(our_output)
    _OnLease.lease = {name: os.environ[name] for name in DEVICE_VARIABLES if name in os.environ}
    os.environ.__class__ = _OnLease


def sees_no_gpu() -> bool:
    return bool(_OnLease.lease) and set(_OnLease.lease.values()) <= {"", "-1"}


def imports_are_over() -> None:
    if gc.get_threshold()[0] == _WHILE_IMPORTING:
        gc.set_threshold(*_USUAL_THRESHOLDS)
    gc.collect()  # This frees any GPU memory that an import has left as garbage.
    gc.freeze()
    _OnLease.is_preparing = False


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """Lets a fixture of a wider scope choose among the worker's devices, as a conftest.py can."""
    before, _OnLease.is_preparing = _OnLease.is_preparing, True
    try:
        yield
    finally:
        _OnLease.is_preparing = before


class _OnLease(_Environ):  # type: ignore[misc]
    """An `os.environ` that keeps a suite's own choice of devices within the worker's lease.

    A test may set such a variable only to read it back, so it sees its own value in `os.environ`.
    The runtime reads the real environment, which stays confined to the lease.
    """

    lease: dict[str, str] = {}  # noqa: RUF012
    is_preparing = True

    def __setitem__(self, name: str, value: str) -> None:
        if (leased := self.lease.get(name)) is None or not isinstance(value, str):
            super().__setitem__(name, value)
            return
        within = leased and within_lease(value, leased)
        super().__setitem__(name, within if self.is_preparing else value)
        os.putenv(name, within)

    def __delitem__(self, name: str) -> None:
        if name not in self.lease or not self.is_preparing:
            super().__delitem__(name)
        if name in self.lease:
            os.putenv(name, self.get(name, self.lease[name]))
