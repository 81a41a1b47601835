"""Builds, runs and ships tests for GPU software."""

__version__ = "0.3.0"
