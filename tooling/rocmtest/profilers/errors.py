"""The two ways that a profiler test cannot start: something is absent, or something is wrong."""

from rocmtest.errors import RocmtestError

__all__ = ["Absent", "ProfilerError"]


class ProfilerError(RocmtestError):
    """A broken installation, or a request that cannot be met as it was put. The test fails."""


class Absent(RocmtestError):
    """Something optional is not installed. The test skips."""
