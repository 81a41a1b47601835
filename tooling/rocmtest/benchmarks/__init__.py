"""Extended tests: benchmarks judged against their history, and functional tests.

The names here are those that a user's own adapter needs.
"""

from rocmtest.benchmarks.output import ExecutionError, Measurement, ResultError

__all__ = ["ExecutionError", "Measurement", "ResultError"]
