"""The value of --sanitize and ROCMTEST_SANITIZE."""

import re

from rocmtest.workspace.platforms import one_of
from rocmtest.workspace.tree import WorkspaceError

SANITIZERS = ("address", "undefined", "thread", "leak")


def parse_sanitizers(text: str) -> tuple[str, ...]:
    """In a fixed order, so that another spelling rebuilds nothing."""
    names = set(re.findall(r"[^\s,;]+", text.lower()))
    if names <= {"none"}:
        return ()
    if unknown := sorted(names.difference(SANITIZERS)):
        raise WorkspaceError(
            f"unknown sanitizer {unknown[0]!r}; choose among {one_of(SANITIZERS)}, or none alone"
        )
    if "thread" in names and (clashing := sorted(names & {"address", "leak"})):
        raise WorkspaceError(
            f"the thread and {clashing[0]} sanitizers cannot be in one program; "
            "give each a build folder of its own with --build-dir"
        )
    return tuple(name for name in SANITIZERS if name in names)
