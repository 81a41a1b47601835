"""Applies all the rewrites to one preprocessed source."""

from rocmtest.hostcc.bounds import enforce_launch_bounds
from rocmtest.hostcc.branches import mark_branches
from rocmtest.hostcc.functions import device_functions, refuse_assembly
from rocmtest.hostcc.launches import rewrite_launches
from rocmtest.hostcc.sanitizer import announce_to_sanitizer
from rocmtest.hostcc.shared import rewrite_shared
from rocmtest.hostcc.source import Source

#: With this defined, the headers leave the qualifiers for us to find.
DEFINE = "-DHIP_HOST_REWRITING"
_QUALIFIERS = {"__global__": "", "__device__": "", "__shared__": "thread_local"}


def rewrite(preprocessed: str, *, sanitizing: bool = False) -> str | None:
    """Returns None if the source can be compiled as it is. Raises `SourceError`."""
    source = Source(preprocessed)
    functions = device_functions(source)
    refuse_assembly(source, functions)
    enforce_launch_bounds(source, functions)
    if sanitizing:
        announce_to_sanitizer(source, functions)
    mark_branches(source, functions)
    rewrite_launches(source)
    rewrite_shared(source, functions)
    # It cannot be a macro, because the standard library writes __attribute__((__noinline__)).
    for index in source.find("__noinline__"):
        if source[index - 1] not in ("(", ",", "::", "["):
            source.replace(index, "__attribute__((noinline))")
    _drop_second_inline(source)
    if not source.changed:
        return None
    for index in source.find(*_QUALIFIERS):
        if not source.is_replaced(index):
            source.replace(index, _QUALIFIERS[source[index]].ljust(len(source[index])))
    return source.text()


def _drop_second_inline(source: Source) -> None:
    """Drops the second `inline` of `inline __forceinline__`, which GCC does not allow."""
    for first in source.find("inline"):
        index = first + 1
        while source[index] != "inline" and source[index].isidentifier():
            index = source.next(index + 1) if source[index] == "__attribute__" else index + 1
        if source[index] == "inline":
            source.replace(index, " " * len("inline"))
