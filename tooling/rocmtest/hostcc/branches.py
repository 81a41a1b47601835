"""Marks the branches and loops that lead to a warp operation with no mask.

On a GPU, lanes that part at a branch meet again at its end. On the CPU nothing shows where that is,
so each such statement is put in a block with a `Branch`; see hip/host/lanes.h. Statements that call
a function with a barrier are marked too, since the barrier's own line cannot tell one caller from
another.
"""

from rocmtest.hostcc.functions import Function
from rocmtest.hostcc.source import Source

_UNMASKED = frozenset(
    f"__{name}"
    for names in (
        ("shfl", "shfl_up", "shfl_down", "shfl_xor", "match_any", "match_all"),
        ("ballot", "ballot64", "any", "all", "activemask", "syncwarp"),
    )
    for name in names
)
_BARRIERS = frozenset(f"__syncthreads{kind}" for kind in ("", "_count", "_and", "_or"))


def mark_branches(source: Source, functions: list[Function]) -> None:
    """Adds the marks. Functions are told apart only by name, since a needless mark is harmless."""
    names = {*_UNMASKED, *(f.name for f in functions if f.words & _BARRIERS and not f.is_kernel)}
    while more := {f.name for f in functions if f.words & names} - names:
        names |= more
    marker = _Marker(source, names)
    for function in functions:
        # Neither a constant expression nor a jump can cross a Branch.
        if function.words & names and not function.is_constexpr and "goto" not in function.words:
            marker.function(function)


class _Marker:
    def __init__(self, source: Source, names: set[str]) -> None:
        self._source, self._names, self._count = source, names, 0

    def function(self, function: Function) -> None:
        source, body = self._source, function.body
        # Lanes that return early from a function wait for the rest. Those that leave a kernel are
        # gone.
        if not function.is_kernel and "return" in function.words:
            source.insert_after(body, self._branch())
        self._statement(body)

    def _statement(self, first: int, *, is_branch: bool = False) -> int:
        """Marks the statement and those inside it, and gives the index after it."""
        source = self._source
        word = source[first]
        if word == "[" and source[first + 1] == "[":
            return self._statement(source.next(first), is_branch=is_branch)
        if word == "{":
            index, end = first + 1, source.next(first)
            while index < end - 1:
                index = self._statement(index)
        elif word == "if":
            condition = first + 1 + (source[first + 1] == "constexpr")
            end = self._statement(source.next(condition))
            if source[end] == "else":
                end = self._statement(end + 1, is_branch=True)
        elif word in ("for", "while", "do"):
            body = first + 1 if word == "do" else source.next(first + 1)
            end = self._statement(body)
            if "continue" in source.words[body:end]:
                self._mark(body, end)
            end = self._after(end, ";") if word == "do" else end
        elif word == "switch":
            end = self._statement(source.next(first + 1))
        elif word == "case" or (word.isidentifier() and source[first + 1] == ":"):
            return self._after(first, ":")
        else:
            end = self._after(first, ";")
        if is_branch or word in ("if", "for", "while", "do", "switch"):
            self._mark(first, end)
        return end

    def _after(self, index: int, word: str) -> int:
        while self._source[index] not in (word, "}", ""):
            index = self._source.next(index)
        return index + 1

    def _mark(self, first: int, end: int) -> None:
        words = self._source.words[first:end]
        is_jumped_into = ("case" in words or "default" in words) and "switch" not in words
        if self._names.isdisjoint(words) or is_jumped_into or words[-1] not in (";", "}"):
            return
        # The block opens right after the previous token, so a #pragma or an attribute stays with
        # its loop.
        before = first - 1
        while self._source[before] == "]" and self._source[before - 1] == "]":
            before = self._source.partner(before) - 1
        self._source.insert_after(before, " {" + self._branch())
        self._source.insert_after(end - 1, " }")

    def _branch(self) -> str:
        self._count += 1
        return f" const ::hip_host::Branch hip_host_branch_{self._count}({self._count});"
