"""Builds, runs and ships tests for GPU software."""
