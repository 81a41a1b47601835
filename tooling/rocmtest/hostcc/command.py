"""Reads hipcc's arguments, and makes the C++ compiler's from them."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import islice

#: This flag makes the headers and the rewrite report to the GPU sanitizer.
SANITIZE_GPU = "-DHIP_HOST_SANITIZE_GPU"
_TAKE_A_VALUE = frozenset(
    [
        *("-o", "-x", "-I", "-D", "-U", "-L", "-l", "-B", "-T", "-u", "-z", "-e", "-MF", "-MT"),
        *("-MQ", "-include", "-imacros", "-isystem", "-iquote", "-idirafter", "-isysroot"),
        *("--sysroot", "-Xlinker", "-Xassembler", "-Xpreprocessor", "-Xclang", "-mllvm"),
        *("-target", "--param"),
    ]
)
# Older standards are dropped because our headers need C++17. The other flags apply only to a GPU.
_DROPPED = re.compile(
    r"--?std=(c|gnu)\+\+1[14]|--(offload-arch|amdgpu-target|rocm-path|hip-path)=.*|--hip-link"
    r"|--(cuda|offload)-host-only|-f(no-)?gpu-rdc|-m(no-)?unsafe-fp-atomics|--offload-compress"
    r"|--rtlib=compiler-rt|--?unwindlib=libgcc|-f(no-)?color-diagnostics|-lamdhip64"
)
# GCC does not know #pragma unroll.
_FOR_HIP = ("-std=c++17", "-Wno-unknown-pragmas")
_FOR_MODULES = ("--genco", "--cuda-device-only", "--offload-device-only")
_HIP_LANGUAGES = ("c++", "hip", "cu", "cuda")
_BY_EXTENSION = {".c": "c", **dict.fromkeys([".cpp", ".cc", ".cxx", ".C", ".hip", ".cu"], "c++")}
_NOT_FOR_PREPROCESSING = ("-c", "-S", "-o", "-l", "-L", "-Wl,", "-Xlinker", "-fsyntax-only", "-P")


class CommandError(Exception):
    pass


class Argument:
    """An option with its value, or an input."""

    def __init__(self, words: list[str], *, is_input: bool = False, language: str = "") -> None:
        self.words, self.is_input, self.language = words, is_input, language

    def value_of(self, option: str) -> str:
        if self.is_input or not self.words[0].startswith(option):
            return ""
        return self.words[0][len(option) :] or "".join(self.words[1:])


class Command:
    def __init__(self, compiler: list[str], words: list[str]) -> None:
        self._arguments = list(_parse(words))
        is_cpp = [argument for argument in self._arguments if argument.language == "c++"]
        self._compiler = [*compiler, *(_FOR_HIP if is_cpp else ())]
        self._options = {each.words[0] for each in self._arguments if not each.is_input}
        self.is_sanitizing = SANITIZE_GPU in compiler
        only_preprocesses = self._options & {"-E", "-M", "-MM", "-###", "--version"}
        #: These inputs may need rewriting. A pipe is left out, since it cannot be read twice.
        self.sources = [
            each for each in is_cpp if not only_preprocesses and os.path.isfile(each.words[0])
        ]

    def _value(self, option: str) -> str:
        values = filter(None, (argument.value_of(option) for argument in self._arguments))
        return ["", *values][-1]

    def preprocess(self, source: Argument) -> list[str]:
        """Returns the command that preprocesses to stdout, and writes the dependency file."""
        words = [*self._compiler, "-E"]
        for argument in self._arguments:
            if not (argument.is_input or argument.words[0].startswith(_NOT_FOR_PREPROCESSING)):
                words += argument.words
        if self._options & {"-MD", "-MMD"}:
            target = self._value("-o") or f"{stem_of(source.words[0])}.o"
            if not self._value("-MF"):
                words += ["-MF", f"{os.path.splitext(target)[0]}.d"]
            if not (self._value("-MT") or self._value("-MQ")):
                words += ["-MQ", target]
        return [*words, "-x", "c++", *source.words]

    def compile(self, rewritten: dict[Argument, str]) -> list[str]:
        """Returns the command that compiles, with the `rewritten` files for their sources."""
        words, language = list(self._compiler), "none"
        for argument in self._arguments:
            own = "c++-cpp-output" if argument in rewritten else argument.language or "none"
            if argument.is_input and own != language:
                words += ["-x", language := own]
            words += [rewritten[argument]] if argument in rewritten else argument.words
        return words


def stem_of(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]


def _parse(given: list[str]) -> Iterator[Argument]:
    words, language = _with_response_files(given), "none"
    for word in words:
        if word in _FOR_MODULES:
            raise CommandError(f"{word}: modules are out of scope for the host platform")
        if _DROPPED.fullmatch(word):
            continue
        if word == "-" or not word.startswith("-"):
            by_extension = _BY_EXTENSION.get(os.path.splitext(word)[1], "")
            own = by_extension if language == "none" else language
            yield Argument([word], is_input=True, language=own)
            continue
        option = Argument([word, *islice(words, word in _TAKE_A_VALUE)])
        if named := option.value_of("-x"):
            language = "c++" if named in _HIP_LANGUAGES else named
        else:
            yield option


def _with_response_files(words: list[str]) -> Iterator[str]:
    for word in words:
        if word.startswith("@") and os.path.isfile(word[1:]):
            with open(word[1:], errors="surrogateescape") as file:
                try:
                    yield from shlex.split(file.read())
                except ValueError as error:
                    raise CommandError(f"{word}: {error}") from error
        else:
            yield word
