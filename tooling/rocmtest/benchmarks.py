"""What a user's own benchmark adapter needs."""

from rocmtest.kinds.benchmarks.output import ExecutionError, Measurement, ResultError

__all__ = ["ExecutionError", "Measurement", "ResultError"]
