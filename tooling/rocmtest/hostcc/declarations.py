"""Finds the names that a declaration of variables declares, and the scope that it stands in."""

from rocmtest.hostcc.source import Source

_ATTRIBUTES = ("__attribute__", "alignas")


def declarators(source: Source, index: int, end: int) -> list[tuple[int, int]]:
    """Returns the name and last token of each declarator, or nothing if one is not simple."""
    found, name, depth, in_value = [], 0, 0, False
    while index <= end:
        word = source[index]
        depth += (word == "<") - (word == ">")
        if word in _ATTRIBUTES:
            index += 1
        elif not depth and word.isidentifier() and not in_value:
            name = index
        elif not depth and word == "=":
            in_value = True
        elif not depth and word in (",", ";"):
            found.append((name, index - 1))
            in_value = False
        index = source.next(index)
    is_plain = all(name and _ends_a_name(source, name) for name, _ in found)
    return found if is_plain and not depth else []


def _ends_a_name(source: Source, name: int) -> bool:
    if source[name + 1] == "{":
        return not {source[name], source[name - 1]} & {"struct", "union", "class", "enum"}
    return source[name + 1] in ("[", ",", ";", "=", *_ATTRIBUTES)


def scope_of(source: Source, index: int) -> list[str | int]:
    """Returns the scopes around a token. A namespace is given by name, since it can be reopened."""
    scope: list[str | int] = []
    while index > 0:
        index -= 1
        if source[index] != "{":
            index = min(index, source.partner(index))
        elif "namespace" in source.words[source.start_of_statement(index) : index]:
            scope.append(source[index - 1])
        elif source[index - 2] != "extern":
            scope.append(index)
    return scope


def is_in_namespace(source: Source, index: int) -> bool:
    """Says whether the token is outside every function and class."""
    return all(isinstance(each, str) for each in scope_of(source, index))
