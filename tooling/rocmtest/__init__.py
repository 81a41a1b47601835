"""Builds, runs and ships tests for GPU software."""

__version__ = "0.2.0"
