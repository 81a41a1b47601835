"""Builds, runs and ships tests for GPU software."""

__version__ = "0.1.0"
