"""Runs many cases in one process, for any framework, and finds out why one failed there."""
