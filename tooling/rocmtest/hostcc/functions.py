"""Finds the bodies of __global__ and __device__ functions, and what only a GPU can do in them."""

import re

from rocmtest.hostcc.source import CLOSING, Source

_NOT_NAMES = ("__attribute__", "decltype", "alignas", "noexcept", "__launch_bounds__")
# This matches an AMD instruction or a PTX suffix. The CPU's own assembly is left to the compiler.
_GPU_ASSEMBLY = re.compile(
    r"(?<![\w%$.])(?:v|s|ds|flat|global|buffer|scratch)_[a-z]"
    r"|\w\.(?:pred|[bsuf](?:8|16|32|64)|sync|gl|cta|sys)\b|\b(?:trap|exit|brkpt);"
)
_OUT_OF_SCOPE = "is out of scope for the host platform, where kernels run on the CPU"


class Function:
    def __init__(self, source: Source, marker: int, name: str, body: int) -> None:
        self.name = name
        self.is_kernel = source[marker] == "__global__"
        #: The index of its opening brace.
        self.body = body
        self.words = frozenset(source.words[body : source.partner(body)])
        first = source.start_of_statement(marker)
        #: The index of the first word of its declaration.
        self.first = first
        self.is_constexpr = "constexpr" in source.words[first:body]


def device_functions(source: Source) -> list[Function]:
    found = (_function_at(source, index) for index in source.find("__global__", "__device__"))
    return list({function.body: function for function in found if function}.values())


def _function_at(source: Source, marker: int) -> Function | None:
    name, in_initialisers, index = None, False, marker + 1
    while (word := source[index]) not in ("", ";", *CLOSING):
        before = source[index - 1]
        if word == "operator":
            name = ""
        elif word == "(" and name is None and before not in _NOT_NAMES:
            name = before if before.isidentifier() and index - 1 != marker else ""
        elif word in ("=", "{") and name is None:
            return None  # This declares a variable.
        elif word == ":":
            in_initialisers = True
        elif word == "{" and not (in_initialisers and before not in CLOSING):
            return Function(source, marker, name or "", index)
        index = source.next(index)
    return None


def refuse_assembly(source: Source, functions: list[Function]) -> None:
    for function in functions:
        for index in range(function.body, source.partner(function.body)):
            word = source[index]
            if word.startswith(("__builtin_amdgcn_", "__nvvm_")):
                raise source.error(index, f"{word}, a GPU's instruction, {_OUT_OF_SCOPE}")
            if word in ("asm", "__asm", "__asm__") and _GPU_ASSEMBLY.search(_code(source, index)):
                raise source.error(index, f"GPU assembly {_OUT_OF_SCOPE}")


def _code(source: Source, index: int) -> str:
    while source[index].isidentifier():
        index += 1
    code = ""
    while source[index := index + 1].endswith('"'):
        code += re.sub(r"\\[nt]", " ", source[index])
    return code
