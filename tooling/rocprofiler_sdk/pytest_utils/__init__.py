"""What rocprofiler-sdk's tests use to load profiler output, as a facade over rocmtest.traces."""

from typing import Any

__all__ = ["collapse_dict_list"]


def collapse_dict_list(data: Any, key: str = "rocprofiler-sdk-tool") -> Any:
    """Unwraps the list of processes if it has one item. Anything else comes back as it is."""
    only_key = isinstance(data, dict) and len(data) == 1 and key in data
    if only_key and isinstance(data[key], list | tuple) and len(data[key]) == 1:
        return {key: data[key][0]}
    return data
