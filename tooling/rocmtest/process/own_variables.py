"""Changes this process's own variables for a while."""

import contextlib
import os
from collections.abc import Iterator, Mapping

_snapshots: list[tuple[object, dict[str, str]]] = []


def own_variables() -> Mapping[str, str]:
    """Returns a copy of `os.environ`. Decoding is slow, so the copy is reused until it changes."""
    encoded = vars(os.environ).get("_data", os.environ)
    if not _snapshots or _snapshots[0][0] != encoded:
        _snapshots[:] = [(dict(encoded), dict(os.environ))]
    return _snapshots[0][1]


@contextlib.contextmanager
def changed_variables(changes: Mapping[str, str | None]) -> Iterator[None]:
    """Changes the variables for the length of the block. A value of None unsets its variable."""
    before = {name: os.environ.get(name) for name in changes}
    _change(changes)
    try:
        yield
    finally:
        _change(before)


def _change(changes: Mapping[str, str | None]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        elif os.environ.get(name) != value:
            os.environ[name] = value
