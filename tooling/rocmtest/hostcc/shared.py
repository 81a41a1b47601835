"""Rewrites `extern __shared__ T name[];` as a reference to the block's dynamic shared memory."""

from rocmtest.hostcc.source import Source

_ATTRIBUTES = ("__attribute__", "alignas")


def rewrite_extern_shared(source: Source) -> None:
    declared: set[tuple[str, ...]] = set()
    for marker in source.find("__shared__"):
        first = end = marker
        while source[first - 1] not in ("", ";", "{", "}"):
            first = min(first - 1, source.partner(first - 1))
        while source[end] not in ("", ";"):
            end = source.next(end)
        if "extern" not in source.words[first:end]:
            continue
        first = source.words.index("extern", first)
        source.replace(first, "static")
        if source[first + 1].startswith('"'):
            source.replace(first + 1, "")
        source.replace(marker, "thread_local")
        for name, last in _declarators(source, max(first, marker) + 1, end):
            # C++ lets an extern declaration be repeated, but not a definition.
            key = (*_scope_of(source, marker), source[name])
            own = f"hip_host_repeated_{name}" if key in declared else source[name]
            declared.add(key)
            source.replace(name, f"(&{own})")
            value = f"::hip_host::dynamic_shared_as<decltype({own})>()"
            source.insert_after(last, f" __attribute__((unused)) = {value}")
        # The memory is aligned for anything, and these would now apply to the reference.
        for index in range(min(first, marker), end):
            if source[index] == "alignas":
                for each in range(index, source.next(index + 1)):
                    source.replace(each, "")


def _declarators(source: Source, index: int, end: int) -> list[tuple[int, int]]:
    """The name and the last token of each."""
    found, name, depth = [], 0, 0
    while index <= end:
        word = source[index]
        depth += (word == "<") - (word == ">")
        if word in _ATTRIBUTES:
            index += 1
        elif not depth and word.isidentifier():
            name = index
        elif not depth and word in (",", ";"):
            found.append((name, index - 1))
        index = source.next(index)
    if not (found and name):
        raise source.error(end - 1, "expected a name and `;` after extern __shared__")
    return found


def _scope_of(source: Source, index: int) -> list[str]:
    """The blocks around a token. A namespace goes by its name, since it can be opened again."""
    scope = []
    while index > 0:
        index -= 1
        if source[index] != "{":
            index = min(index, source.partner(index))
        elif "namespace" in (source[index - 1], source[index - 2]):
            scope.append(source[index - 1])
        elif source[index - 2] != "extern":
            scope.append(str(index))
    return scope
