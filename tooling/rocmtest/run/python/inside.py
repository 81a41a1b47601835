"""What a worker's process does for itself, from before pytest is imported."""

import gc
import os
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
    # A test may set the lease's variables for a program that it starts, or just to read them back.
    os.environ.__class__ = _Environ


class _OnLease(_Environ):  # type: ignore[misc]
    """Many a conftest.py picks a device for its worker, and would so leave the lease."""

    lease: dict[str, str] = {}  # noqa: RUF012

    def __setitem__(self, name: str, value: str) -> None:
        if (leased := self.lease.get(name)) is not None:
            value = leased and within_lease(value, leased)
        super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        if name not in self.lease:
            super().__delitem__(name)
