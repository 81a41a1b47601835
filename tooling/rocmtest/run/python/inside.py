"""What a worker's process does for itself, from before pytest is imported."""

import contextlib
import gc
import os
from collections.abc import Iterator
from typing import Any

from rocmtest.engine.confinement import DEVICE_VARIABLES, within_lease
from rocmtest.process.resident import OwnStacks

#: This is set only in a worker.
stacks: OwnStacks | None = None
#: What is imported and collected stays to the end, so searching it for garbage is mostly in vain.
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
    gc.collect()  # An import may have dropped memory of the GPU's.
    gc.freeze()
    _OnLease.is_preparing = False


@contextlib.contextmanager
def preparing() -> Iterator[None]:
    """A fixture that outlasts a test may pick a device for its worker, as a conftest.py may."""
    before, _OnLease.is_preparing = _OnLease.is_preparing, True
    try:
        yield
    finally:
        _OnLease.is_preparing = before


class _OnLease(_Environ):  # type: ignore[misc]
    """Many a suite picks a device for its worker, and would so leave the lease.

    A test may set those variables just to read them back, so it sees its own value in `os.environ`.
    Only the runtime, which reads the real environment, is then kept on the lease.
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
