"""Reads from CMake's Makefiles what each file is built from.

Make cannot be asked: each target has a Makefile of its own, which learns of the headers that the
compiler read only during the next build.
"""

import os
import re
from collections import defaultdict
from pathlib import Path

from rocmtest.workspace.build_graph import BuildGraph
from rocmtest.workspace.build_inputs import BINARY, BuildInputs, text_of

_WORD = r"(?:\\.|[^\s\\])+"
_RULE = re.compile(rf"(?m)^({_WORD}): ({_WORD})$")
_DEPFILE = re.compile(r'(?m)^ +"[^"]*" "([^"]+)" "(\w+)" "([^"]+)"$')


class Makefiles(BuildGraph):
    def __init__(self, inputs: BuildInputs) -> None:
        super().__init__(inputs)
        self._rules: dict[str, list[str]] = defaultdict(list)
        #: The folder of each output's target.
        self._folders: dict[str, Path] = {}
        self._depfiles: dict[str, Path] = {}
        listed = text_of(inputs.path("CMakeFiles/TargetDirectories.txt"))
        for folder in map(Path, listed.splitlines()):
            self._read(folder)

    def makes(self, path: str) -> bool:
        return path in self._rules

    def needs(self, output: str) -> list[str]:
        read = prerequisites_in(self._depfiles[output]) if output in self._depfiles else []
        folder = str(self._folders[output].parents[1])
        names = (*self._rules[output], *(os.path.join(folder, name) for name in read))
        return list(map(self.inputs.path, names))

    def is_certain(self, output: str) -> bool:
        # CMake removes this folder when a build succeeds.
        return bool(BINARY.search(output)) or os.path.isdir(self.inputs.path("CMakeFiles/Progress"))

    def compile_command(self, output: str) -> str:
        folder = self._folders[output]
        name = os.path.relpath(output, folder.parents[1])
        lines = text_of(folder / "build.make").splitlines()
        recipe = next(
            (line for line in lines if re.search(rf' -o "?{re.escape(name)}\b', line)), ""
        )
        flags = dict(re.findall(r"(?m)^(\w+) = (.*)$", text_of(folder / "flags.make")))
        recipe = re.sub(r"\$\((\w+)\)", lambda use: flags.get(use[1], use[0]), recipe)
        return recipe.strip().replace("$$", "$")

    def _read(self, folder: Path) -> None:
        text = text_of(folder / "build.make")
        phony = {"cmake_force", *re.findall(r"(?m)^\.PHONY : (.+)$", text)}
        for name, needed in _RULE.findall(text):
            if name not in phony and needed not in phony:
                output = self.inputs.path(_unquoted(name))
                self._rules[output].append(_unquoted(needed))
                self._folders[output] = folder
        for name, kind, depfile in _DEPFILE.findall(text_of(folder / "DependInfo.cmake")):
            # A linker's depfile is left out, since it names temporary files.
            if kind == "custom" or name.endswith(".o"):
                self._depfiles[self.inputs.path(name)] = Path(self.inputs.path(depfile))


def prerequisites_in(depfile: Path) -> list[str]:
    """Returns the prerequisites of the rule that a compiler wrote."""
    rule = text_of(depfile).replace("\\\n", " ").partition("\n")[0]
    return list(map(_unquoted, re.findall(_WORD, rule.partition(": ")[2])))


def _unquoted(word: str) -> str:
    return re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word.replace("$(EQUALS)", "="))
