"""Checks for tests to call.

Each returns a printout of what it found, and raises TraceCheckError, with expected beside found,
unless something was checked and all of it held.
"""
