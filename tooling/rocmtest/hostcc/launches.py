"""Rewrites kernel<<<...>>>(...), and the casts that hide a kernel's type from hipLaunchKernel."""

import re

from rocmtest.hostcc.source import CLOSING, Source, string_literal

_KEYWORDS = frozenset(["if", "else", "for", "while", "do", "switch", "return", "constexpr"])
_TO_VOID = r"(?:const )?void (?:const )?\*"
_CAST = re.compile(rf"\( {_TO_VOID} \)|(?:reinterpret|static)_cast < {_TO_VOID} >")


def rewrite_launches(source: Source) -> None:
    for index in source.find("<"):
        if _opens_launch(source, index):
            _rewrite_launch(source, index)
    for index in source.find("hipLaunchKernel", "hipLaunchCooperativeKernel"):
        _keep_type(source, index + 1)


def _opens_launch(source: Source, index: int) -> bool:
    """Says whether `<<<` starts here. HIP's compilers also accept `<< <`, as editors write it."""
    return (
        source[index] == source[index + 1] == source[index + 2] == "<"
        and source.touches_next(index)
        and source[index - 1] != "operator"
    )


def _rewrite_launch(source: Source, opening: int) -> None:
    """Rewrites a launch in the same way as HIP_HOST_LAUNCHER in hip/host/launcher.h."""
    first, last = _start_of_kernel(source, opening), opening - 1
    closing = _end_of_configuration(source, opening)
    kernel = source.spelling(first, last)
    probe = f"[&](auto hip_host_type_of) -> decltype(hip_host_type_of({kernel})) {{ return {{}}; }}"
    start = f" ::hip_host::launcher({string_literal(kernel)}, {probe}, "
    parameters, arguments = "(const auto&... hip_host_arguments)", "(hip_host_arguments...)"
    # An expression such as kernels[i++] must be evaluated once, and not by every thread.
    if source[last] in CLOSING and source.partner(last) != first:
        source.insert_before(first, f"{start}[hip_host_kernel = ")
        source.insert_after(last, f"]{parameters} {{ hip_host_kernel{arguments}; }})")
    else:
        source.insert_before(first, f"{start}[&]{parameters} {{ ")
        source.insert_after(last, f"{arguments}; }})")
    for index, text in ((opening, ".with("), (closing, ")")):
        source.replace(index, text)
        source.replace(index + 1, "")
        source.replace(index + 2, "")
    # NULL would become a number on its way to a kernel whose parameters are not known.
    for index in range(closing + 4, source.partner(closing + 3)):
        if source[index] == "__null" and source[index - 1] in "(," and source[index + 1] in ",)":
            source.replace(index, "nullptr")


def _is_name(word: str) -> bool:
    return word.isidentifier() and word not in _KEYWORDS


def _start_of_kernel(source: Source, opening: int) -> int:
    index = opening - 1
    while True:
        while source[index] in (")", "]"):
            index = source.partner(index) - 1
            if not (_is_name(source[index]) or source[index] in ("]", ">")):
                return index + 1
        if source[index] == ">":
            index = _start_of_template_arguments(source, index) - 1
        if not _is_name(source[index]):
            raise source.error(opening, "expected a kernel before <<<")
        index -= source[index - 1] == "template"
        if source[index - 1] not in ("::", ".", "->"):
            return index
        if source[index - 1] == "::" and not (
            _is_name(source[index - 2]) or source[index - 2] == ">"
        ):
            return index - 1
        index -= 2


def _start_of_template_arguments(source: Source, index: int) -> int:
    """Returns the index of the `<` that opens the template arguments, or 0 if there is none."""
    depth = 0
    while source[index] not in ("", ";"):
        if source[index] == source[index - 1] == "<" and source.touches_next(index - 1):
            index -= 2  # This is a shift operator.
            continue
        depth += (source[index] == ">") - (source[index] == "<")
        if not depth:
            return index
        index = min(index, source.partner(index)) - 1
    return 0


def _end_of_configuration(source: Source, opening: int) -> int:
    """Returns the expression's last `>>>(`, since nested templates can contain that too."""
    found, index = 0, opening + 3
    while source[index] not in ("", ";", *CLOSING) and not _opens_launch(source, index):
        if source.words[index : index + 4] == [">", ">", ">", "("]:
            found = index
        index = source.next(index)
    if not found:
        raise source.error(opening, "expected >>> and the kernel's arguments after <<<")
    return found


def _keep_type(source: Source, bracket: int) -> None:
    first = end = bracket + 1
    while source[bracket] == "(" and end < source.partner(bracket) and source[end] != ",":
        end = _after_template_arguments(source, end) if source[end] == "<" else source.next(end)
    if source[bracket] != "(" or source[end] != "," or _is_name(source[bracket - 2]):
        return  # This is not a call.
    if cast := _CAST.match(" ".join(source.words[first:end])):
        for index in range(first, first := first + len(cast[0].split())):
            source.replace(index, "")
    name = source.spelling(first, end - 1)
    name = name[1:-1] if source.partner(first) == end - 1 > first else name
    source.insert_before(first, f"::hip_host::named({string_literal(name)}, ")
    source.insert_after(end - 1, ")")


def _after_template_arguments(source: Source, opening: int) -> int:
    depth, index = 0, opening
    while source[index] not in ("", ";", *CLOSING):
        depth += (source[index] == "<") - (source[index] == ">")
        index = source.next(index)
        if not depth:
            return index
    return opening + 1
