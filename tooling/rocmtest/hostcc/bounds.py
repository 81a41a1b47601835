"""Turns __launch_bounds__ into a check at the start of the kernel."""

from itertools import pairwise

from rocmtest.hostcc.functions import Function
from rocmtest.hostcc.source import Source


def enforce_launch_bounds(source: Source, functions: list[Function]) -> None:
    kernels = [function for function in functions if function.is_kernel]
    bounds: dict[Function, str] = {}
    for marker in source.find("__launch_bounds__"):
        end = source.next(marker + 1)
        owners = [kernel for kernel in kernels if kernel.first <= marker < kernel.body]
        for kernel in owners or _declared_by(source, marker, kernels):
            bounds[kernel] = source.spelling(marker + 1, end - 1)
        source.remove(marker, end)
    for kernel, arguments in bounds.items():
        check = f"::hip_host::exceeds_bound<::hip_host::bound_of{arguments}>()"
        source.insert_after(kernel.body, f" if ({check}) return;")


def _declared_by(source: Source, marker: int, kernels: list[Function]) -> list[Function]:
    """Returns the kernel that is declared there, unless overloads or templates leave a doubt."""
    words = source.words[source.start_of_statement(marker) : source.end_of_statement(marker)]
    called = {word for word, after in pairwise(words) if after == "("}
    named = [kernel for kernel in kernels if kernel.name in called and kernel.body > marker]
    return named if len(named) == 1 and "template" not in words else []
