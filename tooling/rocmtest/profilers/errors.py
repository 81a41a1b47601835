"""How a profiler test ends early: something is absent, something is wrong, or its run fails."""

from rocmtest.errors import RocmtestError

__all__ = ["NO_AMD_GPU", "Absent", "ProfilerError", "RunFailed"]

NO_AMD_GPU = "needs an AMD GPU, and binaries built for it"


class ProfilerError(RocmtestError):
    """A broken installation, or a request that cannot be met as it was put. The test fails."""


class Absent(RocmtestError):
    """Something optional is not installed. The test skips."""

    def __init__(self, cause: str, requirement: str = "") -> None:
        super().__init__(cause)
        #: The name with which --require turns this skip into a failure, if there is one.
        self.requirement = requirement


class RunFailed(RocmtestError):
    """A profiled program did not end as its test expects."""
