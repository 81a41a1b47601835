"""Rewrites __shared__ variables as references to storage that hip/host/shared.h looks after."""

from rocmtest.hostcc.declarations import declarators, is_in_namespace, scope_of
from rocmtest.hostcc.functions import Function
from rocmtest.hostcc.source import Source

_REFERENCE = "static thread_local auto& {name} __attribute__((unused)) = *static_cast<{type}*>"


def rewrite_shared(source: Source, functions: list[Function]) -> None:
    declared: set[tuple[str | int, ...]] = set()
    for marker in source.find("__shared__"):
        first, end = source.start_of_statement(marker), source.end_of_statement(marker)
        if "extern" in source.words[first:end]:
            _rewrite_dynamic(source, source.words.index("extern", first), marker, end, declared)
        elif "template" not in source.words[first:marker]:
            _rewrite_static(source, first, marker, end, functions)


def _rewrite_dynamic(
    source: Source, first: int, marker: int, end: int, declared: set[tuple[str | int, ...]]
) -> None:
    source.replace(first, "static")
    if source[first + 1].startswith('"'):
        source.replace(first + 1, "")
    source.replace(marker, "thread_local")
    if not (names := declarators(source, max(first, marker) + 1, end)):
        raise source.error(end - 1, "expected a name and `;` after extern __shared__")
    for name, last in names:
        # C++ lets an extern declaration be repeated, but not a definition.
        key = (*scope_of(source, marker), source[name])
        own = f"hip_host_repeated_{name}" if key in declared else source[name]
        declared.add(key)
        source.replace(name, f"(&{own})")
        value = f"::hip_host::dynamic_shared_as<decltype({own})>()"
        source.insert_after(last, f" __attribute__((unused)) = {value}")
    _drop(source, min(first, marker), end, "alignas")


def _rewrite_static(
    source: Source, first: int, marker: int, end: int, functions: list[Function]
) -> None:
    """Rewrites the declaration as a typedef. If that is impossible, it stays thread_local."""
    around = [each for each in functions if each.body < marker < source.partner(each.body)]
    names = declarators(source, marker + 1, end)
    if not (around or is_in_namespace(source, marker)):
        return
    if not names or any({"=", "{"} & {*source.words[name:last]} for name, last in names):
        return
    source.replace(marker, "typedef")
    _drop(source, first, end, "alignas", "static")
    for index, _ in names:
        name, type, variable = source[index], f"hip_host_type_{index}", f"hip_host_shared_{index}"
        source.replace(index, type)
        reference, given = _REFERENCE.format(name=name, type=type), f'sizeof({type}), "{name}"'
        if not around:
            text = f"{reference}(::hip_host::shared_outside_functions({given}));"
        else:
            text = f"static thread_local ::hip_host::SharedVariable {variable}; "
            # All threads of the block can leave the kernel only at a place that they all pass.
            if around[0].is_kernel and scope_of(source, marker)[0] == around[0].body:
                text += f"if (!{variable}.enter({given})) {{ return; }}"
            else:
                text += f"{variable}.enter({given});"
            text += f" {reference}({variable}.data);"
        source.insert_after(end, f" {text}")


def _drop(source: Source, index: int, end: int, *words: str) -> None:
    """Drops these words. The storage suits any alignment, and alignas would hit the reference."""
    while index < end:
        if source[index] in words:
            has_arguments = source[index] == "alignas"
            source.remove(index, source.next(index + 1) if has_arguments else index + 1)
        index = source.next(index)
