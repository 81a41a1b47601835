"""Reads from CMake's Makefiles why a file would be built again.

Make cannot be asked: each target has a Makefile of its own, which learns of the headers that the
compiler read only during the next build.
"""

import functools
import os
import re
from collections import defaultdict
from pathlib import Path

from rocmtest.workspace.build_inputs import BINARY, BuildInputs

_WORD = r"(?:\\.|[^\s\\])+"
_RULE = re.compile(rf"(?m)^({_WORD}): ({_WORD})$")
_DEPFILE = re.compile(r'(?m)^ +"[^"]*" "([^"]+)" "(\w+)" "([^"]+)"$')


def why_due(inputs: BuildInputs, target: str) -> str:
    rules, depfiles = _read(inputs)
    # CMake removes this when a build succeeds.
    unfinished = os.path.isdir(inputs.path("CMakeFiles/Progress"))

    def is_judged(name: str) -> bool:
        """A generator may rightly leave its output as it was, or never create it."""
        return unfinished or name == target or bool(BINARY.search(name))

    outputs, seen = [target] if target in rules else [], {target}
    for output in outputs:
        needed = list(rules[output])
        if output in depfiles:
            folder, depfile = depfiles[output]
            needed += [os.path.join(folder, name) for name in prerequisites_in(depfile)]
        generated = [name for name in needed if name in rules]
        outputs += [name for name in generated if name not in seen]
        seen.update(generated)
        files = (name for name in needed if name not in rules or os.path.exists(inputs.path(name)))
        # The caller has its own words for a program that is simply not there.
        is_absent = output == target and not os.path.exists(inputs.path(target))
        if is_judged(output) and not is_absent and (cause := inputs.change_since(output, files)):
            return cause
    return ""


def prerequisites_in(depfile: Path) -> list[str]:
    """Those of the rule that a compiler wrote."""
    rule = _text(depfile).replace("\\\n", " ").partition("\n")[0]
    return list(map(_unquoted, re.findall(_WORD, rule.partition(": ")[2])))


@functools.cache
def _read(inputs: BuildInputs) -> tuple[dict[str, list[str]], dict[str, tuple[Path, Path]]]:
    """For each output, its prerequisites; and the folder where it is made, with its depfile."""
    rules, depfiles = defaultdict(list), {}
    listed = _text(Path(inputs.path("CMakeFiles/TargetDirectories.txt")))
    for folder in map(Path, listed.splitlines()):
        text = _text(folder / "build.make")
        phony = {"cmake_force", *re.findall(r"(?m)^\.PHONY : (.+)$", text)}
        for output, needed in _RULE.findall(text):
            if output not in phony and needed not in phony:
                rules[_unquoted(output)].append(_unquoted(needed))
        for output, kind, name in _DEPFILE.findall(_text(folder / "DependInfo.cmake")):
            if kind == "custom" or output.endswith(".o"):  # a linker's names temporary files
                depfiles[output] = (folder.parents[1], Path(inputs.path(name)))
    return dict(rules), depfiles


def _unquoted(word: str) -> str:
    return re.sub(r"\\([ #:])|\$(\$)", r"\1\2", word.replace("$(EQUALS)", "="))


def _text(path: Path) -> str:
    return os.fsdecode(path.read_bytes()) if path.is_file() else ""
