"""Splits a CTest test that is a GoogleTest program into that program's cases."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.environment import environment
from rocmtest.kinds.ctest.frameworks import is_googletest
from rocmtest.kinds.ctest.listing import CTestTree
from rocmtest.kinds.gtest.filters import filter_in, is_plain
from rocmtest.kinds.programs import Program, ProgramError
from rocmtest.process import CannotStart, Finished

#: With one of these properties, CTest's verdict or other tests depend on the program running whole.
_NEED_THE_WHOLE_PROGRAM = {
    *("PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"),
    *("SKIP_RETURN_CODE", "WILL_FAIL", "DISABLED", "REQUIRED_FILES"),
    *("DEPENDS", "FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP"),
}
_OWN_WAY_TO_RUN = re.compile(
    r"--?gtest_(repeat|shuffle|output|flagfile|list_tests|help|total_shards|shard_index)"
    r"|--help$|GTEST_(REPEAT|SHUFFLE|OUTPUT|FLAGFILE|TOTAL_SHARDS)="
)


@dataclass(frozen=True, eq=False, kw_only=True)
class CTestProgram(Program):
    """A program that runs in its CTest test's folder, with that test's variables."""

    ctest_tree: CTestTree
    entry: Entry

    @property
    def cwd(self) -> str:
        return self.entry.cwd

    def refuse_if_unusable(self) -> None:
        """Does nothing, since the tree has already checked all its programs."""

    def variables(self, sandbox: Sandbox) -> Mapping[str, str]:
        ambient = {k: v for k, v in sandbox.environ.items() if k != "GTEST_FILTER"}
        inherited = {**self.ctest_tree.environment(ambient), **sandbox.variables}
        try:
            return environment(self.entry, inherited | {"PWD": self.entry.cwd}, sandbox.allotted)
        except ValueError as error:
            raise ProgramError(str(error)) from error

    def run(
        self,
        sandbox: Sandbox,
        flags: Sequence[str],
        env: Mapping[str, str] | None = None,
        last_progress: Callable[[], float] | None = None,
    ) -> Finished:
        is_listing = "--gtest_list_tests" in flags or "--list-tests" in flags
        if not is_listing and (fault := self.ctest_tree.why_unprepared(sandbox)):
            raise CannotStart(fault)
        command, env = (
            [str(self.path), *self.args, *flags],
            {**self.variables(sandbox), **(env or {})},
        )
        cwd = self.entry.cwd
        return sandbox.run(command, env=env, inherit=False, cwd=cwd, last_progress=last_progress)


def only_case_of(entry: Entry) -> str | None:
    """Returns the test's case if it runs only one, as the tests of `gtest_discover_tests` do."""
    wanted = filter_in(entry.command)
    return wanted if wanted and is_plain(wanted) else None


def has_many_cases(entry: Entry) -> bool:
    is_found = bool(entry.command) and is_googletest(os.path.join(entry.cwd, entry.command[0]))
    return is_found and not only_case_of(entry)


def can_be_split(entry: Entry) -> bool:
    """Says whether running the cases separately is equivalent to running the test whole."""
    is_ordinary = _NEED_THE_WHOLE_PROGRAM.isdisjoint(entry.properties) and not has_own_way_to_run(
        entry
    )
    return is_ordinary and os.path.isdir(entry.cwd)


def has_own_way_to_run(entry: Entry) -> bool:
    """Says whether the test tells GoogleTest to repeat, shuffle, shard, or write a report."""
    settings = (*entry.words("ENVIRONMENT"), *entry.words("ENVIRONMENT_MODIFICATION"))
    return any(map(_OWN_WAY_TO_RUN.match, (*entry.command, *settings)))


def program_of(tree: CTestTree, entry: Entry) -> CTestProgram:
    path = Path(entry.cwd, entry.command[0])
    return CTestProgram(entry.name, path, tuple(entry.command[1:]), ctest_tree=tree, entry=entry)
