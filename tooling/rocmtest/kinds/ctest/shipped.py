"""A CTest tree that `rocmtest install` has shipped. It is listed already, so it needs no ctest."""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import Sandbox
from rocmtest.files import damage_named
from rocmtest.kinds.ctest.custom_commands import CustomCommands
from rocmtest.kinds.ctest.entry import SCHEDULING, Entry
from rocmtest.kinds.ctest.listing import CTestError, CTestTree
from rocmtest.kinds.ctest.reach import Reach, reach_of
from rocmtest.kinds.ctest.scripts import ScriptEffects
from rocmtest.kinds.ctest.testfiles import kind_of_ours
from rocmtest.kinds.ctest.wrong_programs import WrongPrograms
from rocmtest.workspace.shipping import cmake_copy
from rocmtest.workspace.shipping.paths import Mentions
from rocmtest.workspace.shipping.readiness import Readiness
from rocmtest.workspace.shipping.working_copy import WorkingCopy, working_copy

#: In a variable that the tree's scripts set, this stands for the value that it had before.
AMBIENT = "\0"
_SPECIAL_IN_COMMANDS = re.compile(r"""[\s"'`$;:&|()<>\[\]{}*?\\#]""")


class ShippedTree(CTestTree):
    def __init__(
        self, manifest: Path, settings: Settings, config: str | None, *, runs_tests: bool = True
    ) -> None:
        self._copy, self._runs_tests = working_copy(manifest), runs_tests
        if not (stored := self._copy.suite.ctest):
            raise CTestError(f"{manifest} belongs to a pytest suite; start its .pyz to run that")
        if found := _SPECIAL_IN_COMMANDS.search(str(self._copy.folder)):
            raise CTestError(
                f"the tests' commands and scripts would misread the {found[0]!r} in "
                f"{self._copy.folder}; set ROCMTEST_CACHE_DIR to a folder without one"
            )
        with damage_named(manifest):
            super().__init__(self._copy.folder / stored["folder"], settings, stored["config"])
            self.default_timeout = stored["timeout"]
        if config and stored["config"] and config.lower() != stored["config"].lower():
            raise CTestError(f"this suite was shipped for {stored['config']}, and not {config}")
        self.named_config = self.named_config or config

    def entries(self, sandbox: Sandbox) -> list[Entry]:
        copy = self._copy
        with damage_named(copy.manifest):
            tests, self.effects = copy.suite.ctest["tests"], self._effects(sandbox.environ)
            entries = list(map(self._relocated, tests))
            folders = {folder for entry in entries for folder in library_folders_of(entry)}
            readiness = Readiness(copy, self.settings, self.environment(sandbox.environ), folders)
        self._entries = [_with_changes(entry, self._changes(readiness)) for entry in entries]
        pairs = list(zip(self._entries, tests, strict=True))
        self._written = {id(e): _mapped(t.get("written", []), copy.relocated) for e, t in pairs}
        faults = {id(entry): test["fault"] for entry, test in pairs if "fault" in test}
        self.programs = _ShippedPrograms(copy, readiness, faults)
        self.commands = CustomCommands(self.root, self.effects)
        if readiness.lacking and self._runs_tests:
            self._report(readiness)
        return self._entries

    def select(self, sandbox: Sandbox) -> None:
        from rocmtest.kinds.ctest.without_ctest import select

        self.request.selected = select(self.request, self._entries)

    def _effects(self, environ: Mapping[str, str]) -> ScriptEffects:
        stored = _mapped(self._copy.suite.ctest["effects"], self._copy.relocated)
        variables = {
            name: value.replace(AMBIENT, environ.get(name, ""))
            for name, value in stored.pop("variables").items()
        }
        stored |= {name: tuple(each) for name, each in stored.items() if isinstance(each, list)}
        return ScriptEffects(variables, **stored)

    def _relocated(self, test: Mapping[str, Any]) -> Entry:
        """Moves a test's paths to the working copy. Names, and our own tests' commands, stay."""
        relocated, command = self._copy.relocated, test["command"]
        properties = dict(test["properties"])
        for name, value in properties.items():
            if name.endswith("_REGULAR_EXPRESSION"):
                properties[name] = _mapped(value, self._for_either_place)
            elif name not in SCHEDULING:
                properties[name] = _mapped(value, relocated)
        command = command if kind_of_ours(command) else _mapped(command, relocated)
        return Entry(self.root, test["name"], command, properties, test.get("declared_at", ""))

    def _for_either_place(self, expression: str) -> str:
        """Makes an expression match both paths, since `__FILE__` still gives the old one."""
        if "/" not in expression:
            return expression
        new = {
            old: f"({old}|{re.sub('[.+^]', lambda found: chr(92) + found[0], here)})"
            for old in self._copy.suite.places
            for here in [self._copy.relocated(old)]
        }
        return Mentions(new).replaced(expression, new)

    def _changes(self, readiness: Readiness) -> list[str]:
        changes = [f"LD_LIBRARY_PATH=path_list_append:{each}" for each in readiness.library_path]
        if f"{cmake_copy.BIN}/cmake" in self._copy.suite.files:
            changes.append(f"PATH=path_list_prepend:{self._copy.folder / cmake_copy.BIN}")
        return changes

    def _report(self, readiness: Readiness) -> None:
        lack = f"this machine lacks {', '.join(readiness.lacking)}"
        enabled = (entry for entry in self._entries if not entry.properties.get("DISABLED"))
        reaches = (self.programs.reach(entry, entry.command or ["/"]) for entry in enabled)
        if all(any(map(readiness.lacks_for, reach.programs)) for reach in reaches):
            raise CTestError(
                f"no test can run, since {lack}; ROCm, CUDA and the system's libraries are not "
                "shipped, so install them, or add their folders to LD_LIBRARY_PATH"
            )
        self._copy.notes[:] = [f"{lack}, so the tests that need those are errors"]


class _ShippedPrograms(WrongPrograms):
    """Checks a shipped test. Its missing tools and stored faults are listed among its programs."""

    def __init__(self, copy: WorkingCopy, readiness: Readiness, faults: Mapping[int, str]) -> None:
        self._readiness, self._faults = readiness, faults
        self._missing_tools = Mentions(copy.missing_tools)

    def reach(self, entry: Entry, command: Sequence[str]) -> Reach:
        tools = self._missing_tools.found_in("\n".join(command))
        fault = filter(None, [self._faults.get(id(entry))])
        return Reach((*fault, *tools, *reach_of(entry, command).programs), builds=False)

    def why_wrong(self, reach: Reach) -> str:
        return next(filter(None, map(self._why_unusable, reach.programs)), "")

    @property
    def hint(self) -> str:
        return "; it was not there when the suite was shipped, or was excluded"

    def _why_unusable(self, program: str) -> str:
        return self._readiness.why_unusable(program) if os.path.isabs(program) else program


def library_folders_of(entry: Entry) -> Iterator[str]:
    """Yields the folders that the test puts into LD_LIBRARY_PATH, even through `cmake -E env`."""
    texts = (*entry.words("ENVIRONMENT"), *entry.words("ENVIRONMENT_MODIFICATION"), *entry.command)
    for text in texts:
        if found := re.search(r"LD_LIBRARY_PATH=(?:set:|\w+_(?:ap|pre)pend:)?(.+)", text):
            folders = filter(None, found[1].split(":"))
            yield from (os.path.normpath(os.path.join(entry.cwd, each)) for each in folders)


def _with_changes(entry: Entry, changes: Sequence[str]) -> Entry:
    if not changes or kind_of_ours(entry.command):
        return entry
    name = "ENVIRONMENT_MODIFICATION"
    return replace(entry, properties={**entry.properties, name: [*entry.words(name), *changes]})


def _mapped(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _mapped(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_mapped(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
