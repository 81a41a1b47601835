"""The two ways that work on a trace fails: the file is bad, or it is not what a test expects."""

from os import PathLike

from rocmtest.errors import RocmtestError
from rocmtest.traces.text import visible

__all__ = ["BadRequest", "TraceCheckError", "TraceError"]


class _QuotesATrace(RocmtestError):
    def __str__(self) -> str:
        return visible(super().__str__(), keep="\t\n")


class TraceError(_QuotesATrace, ValueError):
    """A file that cannot be read, or a request that cannot be met as it was put."""

    @classmethod
    def at(cls, path: str | PathLike[str], offset: int, cause: str) -> "TraceError":
        return cls(f"{path}: offset {offset}: {cause}")


class BadRequest(TraceError):
    """The fault is in what was asked, whatever the trace holds."""


class TraceCheckError(_QuotesATrace, AssertionError):
    """A readable file that does not hold what was expected. The message shows both."""
