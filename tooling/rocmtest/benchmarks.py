"""What a user's own benchmark adapter needs."""

from rocmtest.bench.output import ExecutionError, Measurement, ResultError

__all__ = ["ExecutionError", "Measurement", "ResultError"]
