"""Checks that rocprofiler-sdk's tests share."""
