"""Tells the GPU sanitizer where kernels begin, and which static variables are the device's."""

from rocmtest.hostcc.declarations import declarators, is_in_namespace
from rocmtest.hostcc.functions import Function
from rocmtest.hostcc.source import CLOSING, Source

_GPU = "::hip_host::gpu"
_BEFORE_BRACKETS = ("__attribute__", "alignas", "decltype", "sizeof", "__launch_bounds__")
_TRUST = f"{_GPU}::trust_all_statics()"


def announce_to_sanitizer(source: Source, functions: list[Function]) -> None:
    in_functions = set()
    for function in functions:
        if function.is_kernel:
            source.insert_after(function.body, f" const {_GPU}::InKernel hip_host_in_kernel;")
        body = range(function.body, source.partner(function.body))
        in_functions |= {index for index in body if source[index] == "static"}
    marked = in_functions.union(source.find("__device__"))
    variables = {
        source.start_of_statement(index): index
        for index in sorted(marked, reverse=True)
        if _declares_variable(source, index)
    }
    for first, marker in variables.items():
        _announce(source, first, marker, functions)


def _declares_variable(source: Source, index: int) -> bool:
    while source[index] not in ("", ";", "=", "{", "operator", *CLOSING):
        if source[index] == "(" and source[index - 1] not in _BEFORE_BRACKETS:
            # It is a pointer to a function, or has arguments for its constructor.
            return source[index + 1] == "*" or source[index + 1][:1].isdigit()
        index = source.next(index)
    is_lambda = source[index] == "{" and source[index - 1] in ("__device__", "mutable")
    return source[index] in (";", "=", "{") and not is_lambda


def _announce(source: Source, first: int, marker: int, functions: list[Function]) -> None:
    end = source.end_of_statement(marker)
    words = source.words[first:end]
    head = words[: words.index("=")] if "=" in words else words
    if {"__shared__", "constexpr"} & {*head} or ("extern" in head and "=" not in words):
        return
    names = [name for name, _ in declarators(source, marker + 1, end)]
    if names and "template" not in head and all(source[name - 1] != "::" for name in names):
        # A function's own static variable may be the host's too, if that calls the function.
        is_unchecked = ("const" in head and "*" not in head) or "__device__" not in head
        is_managed = '"hip_host_managed"' in head
        kind = "kPrivate" if is_unchecked else "kManaged" if is_managed else "kVariable"
        calls = ", ".join(
            f"{_GPU}::add_memory({_GPU}::Memory::{kind}, __builtin_addressof({name}), "
            f'sizeof {name}, "{name}")'
            for name in (source[index] for index in names)
        )
    else:
        calls = _TRUST
    if is_in_namespace(source, marker):
        variable = f"static const bool hip_host_announced_{marker} __attribute__((unused))"
        source.insert_after(end, f" {variable} = ({calls}, true);")
    elif any(
        each.body < marker < source.partner(each.body) and not each.is_constexpr
        for each in functions
    ):
        source.insert_after(end, f" {calls};")
