"""Finds the mistakes that the original HIT silently ignores, or that make it fail."""

import difflib
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from rocmtest.kinds.hit.directives import KEYWORDS, Directive
from rocmtest.kinds.hit.plan import LEAST_WORDS, Plan, Target, plan
from rocmtest.kinds.hit.scan import SourceFile
from rocmtest.kinds.hit.selection import (
    COMPILERS,
    LIB_TYPES,
    RUNTIMES,
    Selection,
    old_files,
)
from rocmtest.workspace.platforms import OLD_PLATFORM_NAMES, PLATFORM_NAMES

_LOOKS_LIKE_A_CLAUSE = re.compile(r"(?i:exclude_(?:hip_)?[a-z_]+|[a-z]+_options?)|DEPENDS?|CONFIGS")
_LOOKS_LIKE_A_DIRECTIVE = re.compile(r"[\s*]*(\w+)(\s*:|\s+%)")
_LONGEST_FILE_NAME = 255
_REMARKS = ("TODO", "FIXME", "NOTE", "XXX")


class Problem(NamedTuple):
    path: str
    line: int
    message: str
    #: Whether the tree cannot be built with it.
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {'error' if self.fatal else 'warning'}: {self.message}"


def check(files: Sequence[SourceFile], selections: Iterable[Selection]) -> list[Problem]:
    old = old_files(files)
    problems: list[Problem] = []
    for file in files:
        problems += _block_problems(file)
        for directive in file.directives:
            problems += _directive_problems(file, directive, file.path in old)
    for selection in selections:
        planned = plan(files, selection)
        problems += [*_duplicates(planned), *_missing(planned), *_cycles(planned.targets)]
    return sorted(set(problems))


def _hint(word: str, known: Iterable[str]) -> str:
    by_lower = {name.lower(): name for name in known}
    close = difflib.get_close_matches(word.lower(), by_lower, n=1)
    return f"; did you mean {by_lower[close[0]]}?" if close else ""


def _block_problems(file: SourceFile) -> Iterator[Problem]:
    if b"HIT_" not in file.content:
        return
    parsed = {directive.line for directive in file.directives}
    opened = 0
    # The end of the file closes the comment too.
    for number, line in enumerate([*map(os.fsdecode, file.content.splitlines()), "*/"], 1):
        starts = re.match(r"[\ufeff\s/*]*HIT_START\b", line)
        if "HIT_END" in line:
            opened = 0
        elif opened and (starts or "*/" in line):
            yield Problem(file.path, opened, "this HIT_START has no HIT_END")
            opened = 0
        elif opened and number not in parsed and (message := _near_miss(line)):
            yield Problem(file.path, number, message)
        if starts:
            opened = number


def _near_miss(line: str) -> str | None:
    match = _LOOKS_LIKE_A_DIRECTIVE.match(line)
    if not match or match[1] in _REMARKS:
        return None
    word = match[1]
    if word in KEYWORDS:
        return f"this line is ignored; a directive starts with ` * {word}:`"
    disabled_by_prefix = word.endswith(tuple(KEYWORDS))
    if disabled_by_prefix or not (word.isupper() or word.upper() in KEYWORDS):
        return None
    return f"unknown directive {word}{_hint(word, KEYWORDS)}"


def _directive_problems(file: SourceFile, directive: Directive, old: bool) -> Iterator[Problem]:
    kind, line, words, clauses = directive
    if len(words) < (least := LEAST_WORDS.get(kind, 1)):
        yield Problem(file.path, line, f"{kind} needs at least {least} words", fatal=True)
    for word in (word for part in (words, *clauses.values()) for word in part):
        if _LOOKS_LIKE_A_CLAUSE.fullmatch(word):
            message = f"unknown keyword {word}: {kind} takes it as an ordinary word"
            yield Problem(file.path, line, message + _hint(word, KEYWORDS[kind]))
    platforms = ["all", *PLATFORM_NAMES, *(OLD_PLATFORM_NAMES if old else ())]
    for clause, what, known in (
        ("EXCLUDE_HIP_PLATFORM", "platform", platforms),
        ("EXCLUDE_HIP_RUNTIME", "runtime", RUNTIMES[:3] if old else RUNTIMES[3:]),
        ("EXCLUDE_HIP_COMPILER", "compiler", COMPILERS),
        ("EXCLUDE_HIP_LIB_TYPE", "library type", LIB_TYPES),
    ):
        for value in clauses.get(clause, ()):
            if value not in known:
                message = f"unknown {what} {value}; this tree's are {', '.join(known)}"
                yield Problem(file.path, line, message)


def _duplicates(planned: Plan) -> Iterator[Problem]:
    # Two BUILD_CMDs may share a name, since that need not be the name of what they make.
    entries = [("test name", t.name, t.file.path, t.line, True) for t in planned.tests] + [
        ("target", t.name, t.file.path, t.directive.line, not t.is_command) for t in planned.targets
    ]
    first: dict[tuple[str, str], str] = {}
    for what, name, path, line, fatal in entries:
        if (place := first.setdefault((what, name), f"{path}:{line}")) != f"{path}:{line}":
            yield Problem(path, line, f"duplicate {what} {name}, first at {place}", fatal)


def _missing(planned: Plan) -> Iterator[Problem]:
    names = {target.name for target in planned.targets}
    for target in planned.targets:
        path, line = target.file.path, target.directive.line
        for source in () if target.is_command else target.sources:
            if not os.path.isfile(source):
                yield Problem(path, line, f"missing source {source}")
        if not os.path.normpath(target.name).startswith(f"{target.file.root.label}/"):
            yield Problem(path, line, f"the target {target.name} is outside its root", fatal=True)
        if not (target.is_command or _can_name_a_file(target.name)):
            yield Problem(path, line, f"no file can be named {target.name}", fatal=True)
        for name in set(target.depends) - names:
            yield Problem(path, line, f"DEPENDS names {name}, which is never built", fatal=True)
    commands = [target for target in planned.targets if target.is_command]
    for test in planned.tests:
        if test.executable not in names and not any(c.makes(test.executable) for c in commands):
            message = f"this test runs {test.executable}, which is never built"
            yield Problem(test.file.path, test.line, message)


def _can_name_a_file(path: str) -> bool:
    parts = os.fsencode(path).split(b"/")
    return parts[-1] not in (b"", b".", b"..") and max(map(len, parts)) <= _LONGEST_FILE_NAME


def _cycles(targets: Sequence[Target]) -> Iterator[Problem]:
    needs: dict[str, list[str]] = defaultdict(list)
    for target in targets:
        needs[target.name] += target.depends
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        cycle = error.args[1]
        target = next(target for target in targets if target.name == cycle[0])
        message = f"DEPENDS goes in a circle: {', '.join(cycle)}"
        yield Problem(target.file.path, target.directive.line, message, fatal=True)
