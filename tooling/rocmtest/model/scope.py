"""What a stored run can tell about known failures."""

from dataclasses import dataclass

#: How a test itself ended, if it was no crash and no timeout. An xfail turns a pass into a failure.
ORDINARY_FAILURE, UNEXPECTED_PASS = "failure", "pass"


@dataclass(frozen=True)
class Scope:
    """Its first four fields are what the conditions of the config file are compared with."""

    archs: tuple[str, ...]
    os: str
    rocm: tuple[int, ...] | None
    emulator: tuple[int, ...] | None
    #: Whether it was to run all the tests of each file and program that it looked at.
    is_whole: bool
