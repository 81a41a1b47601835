"""The value of --sanitize and ROCMTEST_SANITIZE."""

from collections.abc import Sequence

from rocmtest.config.settings import listed_in
from rocmtest.workspace.tree import WorkspaceError

SANITIZERS = ("address", "undefined", "gpu")


def parse_sanitizers(text: str) -> tuple[str, ...]:
    """Returns the names in a fixed order, so that another spelling rebuilds nothing."""
    names = set(listed_in(text.lower()))
    if names <= {"none"}:
        return ()
    if unknown := sorted(names.difference(SANITIZERS)):
        raise WorkspaceError(
            f"unknown sanitizer {unknown[0]!r}; choose from {', '.join(SANITIZERS)}, or none alone"
        )
    if {"address", "gpu"} <= names:
        raise WorkspaceError(
            "the sanitizers address and gpu cannot be combined; give each a build folder of its own"
        )
    return tuple(name for name in SANITIZERS if name in names)


def sanitizer_flags(names: Sequence[str]) -> list[str]:
    """Returns the flags for GCC and Clang. Recovery is off, so that a finding fails the test."""
    flags = [f"-fsanitize={name}" for name in names if name != "gpu"]
    return [*flags, "-fno-sanitize-recover=all", "-fno-omit-frame-pointer"] if flags else []
