"""Turns directives into the targets and tests of one configuration."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from rocmtest.kinds.hit.directives import Directive
from rocmtest.kinds.hit.scan import SourceFile
from rocmtest.kinds.hit.selection import Selection, old_files

#: The words that each directive requires.
LEAST_WORDS = {"BUILD": 2, "BUILD_CMD": 2, "RUN_NAMED": 2, "TEST_NAMED": 2}
_BUILDS = ("BUILD", "BUILD_CMD")


class Target(NamedTuple):
    #: DIR/name. For a BUILD this is also the program's path under the build root.
    name: str
    file: SourceFile
    directive: Directive

    @property
    def is_command(self) -> bool:
        return self.directive.kind == "BUILD_CMD"

    @property
    def sources(self) -> list[str]:
        folder = os.path.dirname(self.file.path)
        names = expand(self.directive.words[1:], self.file)
        return [os.path.normpath(os.path.join(folder, name)) for name in names]

    @property
    def depends(self) -> list[str]:
        names = expand(self.directive.clauses.get("DEPENDS", ()), self.file)
        return [os.path.normpath(f"{self.file.folder}/{name}") for name in names]

    def makes(self, executable: str) -> bool:
        """Says whether this builds the program. A BUILD_CMD may name it only in its words."""
        if not self.is_command:
            return executable == self.name
        words = expand(self.directive.words[1:], self.file)
        return any(word.replace("%T", self.file.folder).endswith(executable) for word in words)


class Case(NamedTuple):
    name: str
    #: Relative to the build root.
    executable: str
    args: list[str]
    file: SourceFile
    line: int


class Plan(NamedTuple):
    targets: list[Target]
    #: The CMAKECMD lines.
    commands: list[tuple[SourceFile, Directive]]
    tests: list[Case]


def expand(words: Sequence[str], file: SourceFile) -> list[str]:
    """Fills in %s and %t. That comes after splitting, so a name with spaces stays one word."""
    name = file.path.rpartition("/")[2]
    stem = name.rpartition(".")[0] or name
    return [word.replace("%s", name).replace("%t", stem) for word in words]


def plan(files: Sequence[SourceFile], selection: Selection) -> Plan:
    result = Plan([], [], [])
    annotated = [file for file in files if file.directives]
    old = old_files(annotated)
    dropped: list[Target] = []
    for file in annotated:
        plain: list[Case] = []
        named: list[Case] = []
        for directive in file.directives:
            if len(directive.words) < LEAST_WORDS.get(directive.kind, 1):
                continue  # `hit check` reports it, and the build stops
            excluded = selection.excludes(directive, old=file.path in old)
            if directive.kind == "CMAKECMD":
                result.commands.append((file, directive))
            elif directive.kind in _BUILDS:
                name = f"{file.folder}/{expand(directive.words[:1], file)[0]}"
                (dropped if excluded else result.targets).append(Target(name, file, directive))
            elif not excluded:
                is_named = directive.kind.endswith("_NAMED")
                (named if is_named else plain).append(_case(file, directive, is_named))
        result.tests.extend(plain + named)
    gone = _programs_dropped(dropped, result.targets)
    return result._replace(tests=[test for test in result.tests if test.executable not in gone])


def _case(file: SourceFile, directive: Directive, is_named: bool) -> Case:
    executable, *args = expand(directive.words, file)
    name = args.pop(0) if is_named else executable + "".join(args)
    folder = file.folder
    return Case(f"{folder}/{name}.tst", f"{folder}/{executable}", args, file, directive.line)


def _programs_dropped(dropped: Sequence[Target], kept: Sequence[Target]) -> set[str]:
    """Returns the programs of the excluded targets that no other target builds."""
    names = {target.name for target in dropped}
    return names - {
        target.name for target in kept if target.name in names and target.makes(target.name)
    }
