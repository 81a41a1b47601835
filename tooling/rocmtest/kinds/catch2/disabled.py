"""Finds the cases that hip-tests of ROCm 6 may have disabled.

Its programs read a list of disabled cases, but obey it only when a case's name is their only
argument.
"""

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.programs import Program

#: A program looks for the folder of its lists up to this many levels above itself.
_LEVELS = 6


def may_be_disabled(program: Program, sandbox: Sandbox) -> Callable[[str], bool]:
    """Returns a test for a case's name. It uses all lists, since the program picks one by GPU."""
    variables = {**sandbox.environ, **program.variables(sandbox), **sandbox.overrides}
    return _named_in(program, variables.get("HIP_CATCH_EXCLUDE_FILE", ""))


@functools.cache
def _named_in(program: Program, named: str) -> Callable[[str], bool]:
    patterns = []
    for path in [Path(program.cwd, named)] if named else _lists_near(program):
        with contextlib.suppress(OSError):
            names = path.read_text("utf-8", "replace").partition('"DisabledTests"')[2]
            patterns += re.findall(r'"((?:[^"\\\n]|\\.)*)"', names)
    expressions = []
    for pattern in set(patterns):
        with contextlib.suppress(re.error):
            if not pattern.isidentifier():
                expressions.append(re.compile(pattern.replace("\\\\", "\\").replace("*", ".*")))
    plain = set(patterns)
    return lambda name: name in plain or any(each.fullmatch(name) for each in expressions)


def _lists_near(program: Program) -> Iterator[Path]:
    assert program.path
    for folder in list(program.path.parents)[:_LEVELS]:
        for place in ("config", "hipTestMain/config"):
            with contextlib.suppress(OSError):
                yield from (folder / place).glob("config_*.json")
