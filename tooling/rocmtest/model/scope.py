"""The facts about a stored run that `rocmtest known` needs."""

from dataclasses import dataclass

#: These are a test's endings other than a crash or a timeout. A pass is among them, since an xfail
#: makes it a failure.
ORDINARY_FAILURE, UNEXPECTED_PASS = "failure", "pass"


@dataclass(frozen=True)
class Scope:
    """Where a run took place. The config file's conditions are compared with these fields."""

    archs: tuple[str, ...]
    os: str
    rocm: tuple[int, ...] | None
    emulator: tuple[int, ...] | None
    #: Whether the run selected all the tests of each file and program that it looked at.
    is_whole: bool
