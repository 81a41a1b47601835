"""Asks ctest for the tests of a tree."""

import json
import os
import re
import sys
import threading
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.ctest.configuration import configuration_of, seconds_in
from rocmtest.kinds.ctest.custom_commands import CustomCommands
from rocmtest.kinds.ctest.declarations import (
    Declaration,
    declarations_in,
    declared_again,
    noting_commands,
)
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.finding import program_for
from rocmtest.kinds.ctest.parts import with_own_names, with_waits_for_fixtures
from rocmtest.kinds.ctest.request import Request
from rocmtest.kinds.ctest.scripts import (
    ScriptEffects,
    effects_in,
    output_settings_in,
    write_part,
    write_stand_in,
)
from rocmtest.kinds.ctest.shapes import is_sound
from rocmtest.kinds.ctest.testfiles import TreeFacts, facts_of
from rocmtest.kinds.ctest.wrong_programs import WrongPrograms
from rocmtest.workspace.cmake import cache_of, find_program

#: Some trees run every one of their programs in order to list its cases.
LISTING_SECONDS = 1800.0
_LARGEST_LISTING = 1 << 30
_AS_JSON = "--show-only=json-v1"
#: A tree that sets properties more often than the first number is listed in parts of the second
#: size.
_LARGEST_WHOLE, _PART = 2000, 500


class CTestError(RocmtestError):
    """The tests of a CTest tree cannot be listed."""


class CTestTree:
    def __init__(self, root: Path, settings: Settings, named_config: str | None = None) -> None:
        """`named_config` is what ctest takes as -C."""
        self.root, self.settings, self.named_config = root, settings, named_config
        #: These three are known once `entries` has been called.
        self.effects = ScriptEffects()
        self.programs: WrongPrograms
        self.commands = CustomCommands(root, self.effects)
        #: `rocmtest ctest` sets one of its own before it calls `entries`.
        self.request = Request()
        self._entries: list[Entry] = []
        self._declared: list[Declaration] = []
        self._written: dict[int, Sequence[str]] | None = None
        self._lock = threading.Lock()

    def entries(self, sandbox: Sandbox) -> list[Entry]:
        if "\N{REPLACEMENT CHARACTER}" in os.fsencode(self.root).decode(errors="replace"):
            raise CTestError(
                f"ctest's list of tests garbles a path that is not UTF-8, as {self.root} is; "
                "build in a folder with another name"
            )
        self.programs = WrongPrograms(self.root, self._config)
        is_large = self._facts.property_calls > _LARGEST_WHOLE
        entries, absent = (is_large and self._in_parts(sandbox)) or self._whole(sandbox)
        if absent:
            raise CTestError(
                f"{absent} tests in {self.root} are not available in the configuration "
                f"{self._config or '(none)'}; name another with --ctest-config"
            )
        self._entries, self.commands = entries, CustomCommands(self.root, self.effects)
        return entries

    def select(self, sandbox: Sandbox) -> None:
        """Fills in the request's selection. Call it after `entries`, with the same sandbox."""
        from rocmtest.kinds.ctest.selecting import selected_numbers

        request, ask = self.request, partial(self._ask, sandbox)
        request.custom = output_settings_in(sandbox.folder)
        request.selected = selected_numbers(request, self._entries, sandbox.folder, ask)

    def command_now(self, entry: Entry, sandbox: Sandbox) -> Sequence[str]:
        """Looks again for a program that was missing, since an earlier test may have built it."""
        with self._lock:
            if self._written is None:
                self._written = self._commands_as_written(sandbox)
        if not (command := self._written.get(id(entry))):
            return ()
        path = self.environment(sandbox.environ).get("PATH")
        program = program_for(command[0], entry.cwd, self._config, path)
        return [program, *command[1:]] if program else ()

    def why_unprepared(self, sandbox: Sandbox) -> str:
        """Runs the tree's commands that come before any test, if that has not been done."""
        if not (self.effects.preparation or self.effects.cleanup):
            return ""
        return self.commands.before(sandbox, self.environment(sandbox.environ))

    def environment(self, ambient: Mapping[str, str]) -> dict[str, str]:
        """Returns the variables that ctest gives every test."""
        env = {**ambient, **self.request.variables}
        if self._config:
            env["CMAKE_CONFIG_TYPE"] = self._config
        for name in self.effects.unset:
            env.pop(name, None)
        return env | self.effects.variables

    @cached_property
    def default_timeout(self) -> float:
        """Returns the default timeout.

        It is 0, for none, unless the project includes CTest.cmake.
        """
        return seconds_in(configuration_of(self.root).get("TimeOut", ""))

    @cached_property
    def _cache(self) -> Mapping[str, str]:
        return cache_of(self.root)

    @cached_property
    def _config(self) -> str:
        several = self._cache.get("CMAKE_CONFIGURATION_TYPES", "").split(";")[0]
        is_multi = re.search(
            "Multi-Config|Visual Studio|Xcode", self._cache.get("CMAKE_GENERATOR", "")
        )
        default = self._cache.get("CMAKE_DEFAULT_BUILD_TYPE") or several
        return self.named_config or (default if is_multi else "")

    @cached_property
    def _facts(self) -> TreeFacts:
        return facts_of(self.root)

    def _whole(self, sandbox: Sandbox) -> tuple[list[Entry], int]:
        """Returns the tests, and how many more belong to another configuration."""
        write_stand_in(sandbox.folder, self.root, self._facts)
        entries = self._parse(self._ask(sandbox, _AS_JSON))
        self.effects = effects_in(sandbox.folder)
        if not self._facts.may_lack_config:
            return entries, 0
        total = re.search(r"Total Tests: (\d+)", self._ask(sandbox, "--show-only"))
        return entries, int(total[1]) - len(entries) if total else 0

    def _in_parts(self, sandbox: Sandbox) -> tuple[list[Entry], int] | None:
        """Does what `_whole` does, in parts. Returns None if some tests cannot be recorded."""
        self._declared, has_others = self._declarations(sandbox)
        if has_others:
            return None
        self.effects, entries = effects_in(sandbox.folder), list[Entry]()
        for start in range(0, len(self._declared), _PART):
            part = self._declared[start : start + _PART]
            write_part(sandbox.folder, declared_again(part), self.effects)
            entries += with_own_names(self._parse(self._ask(sandbox, _AS_JSON)), part)
        return with_waits_for_fixtures(entries), len(self._declared) - len(entries)

    def _declarations(self, sandbox: Sandbox) -> tuple[list[Declaration], bool]:
        """Returns the recorded tests, and whether there are others, as from `discover_tests`."""
        notes = sandbox.folder / "notes"
        notes.write_bytes(b"")
        write_stand_in(sandbox.folder, self.root, self._facts, noting_commands(notes))
        others = self._parse(self._ask(sandbox, _AS_JSON))
        try:
            ignored = set(effects_in(sandbox.folder).ignored)
            return declarations_in(notes.read_bytes(), ignored), bool(others)
        except (ValueError, LookupError):
            return [], True

    def _commands_as_written(self, sandbox: Sandbox) -> dict[int, Sequence[str]]:
        """Returns each entry's command by its id, even if ctest could not find its program."""
        declared = (
            self._declared or self._declarations(sandbox.aside("listing", LISTING_SECONDS))[0]
        )
        commands = defaultdict(list)
        for each in reversed(declared):
            commands[each.name].append(each.command)
        return {id(e): commands[e.name].pop() for e in self._entries if commands[e.name]}

    def _ask(self, sandbox: Sandbox, *arguments: str) -> str:
        """Runs ctest in our own folder, since even listing overwrites the tree's LastTest.log."""
        if not (ctest := find_program("ctest", self._cache, self.settings)):
            raise CTestError(
                f"the tests in {self.root} are listed by ctest, which is not on PATH; "
                "install CMake, for instance with `pip install cmake`"
            )
        command = [ctest, *arguments, *(["-C", self._config] if self._config else [])]
        finished = sandbox.run(command, env=self.request.variables)
        if not finished.ok:
            said = finished.log.excerpt(4096).strip()
            raise CTestError(f"ctest {finished.ending} listing the tests in {self.root}:\n{said}")
        return finished.log.tail(_LARGEST_LISTING).decode(errors="surrogateescape")

    def _parse(self, text: str) -> list[Entry]:
        """Parses the list. Warnings and the output of the tree's scripts may surround the JSON."""
        start = re.search(r'(?m)^\{\s*"backtraceGraph"', text)
        try:
            listing, _ = json.JSONDecoder().raw_decode(text, start.start() if start else 0)
            if sys.getfilesystemencoding() != "utf-8":  # The names must reach the system unchanged.
                listing = json.loads(os.fsdecode(json.dumps(listing, ensure_ascii=False).encode()))
            return [self._entry(test, listing["backtraceGraph"]) for test in listing["tests"]]
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            raise CTestError(
                f"ctest (3.14 or later is needed) gave no list of the tests in {self.root}:\n"
                f"{text[:2000].strip()}"
            ) from error

    def _entry(self, test: Mapping[str, Any], graph: Mapping[str, Any]) -> Entry:
        properties = {each["name"]: each["value"] for each in test.get("properties", ())}
        node = graph["nodes"][test["backtrace"]] if "backtrace" in test else {}
        place = f"{graph['files'][node['file']]}:{node['line']}" if "line" in node else ""
        name, command = test["name"], test.get("command", [])
        if not is_sound(name, command, properties):
            raise CTestError(
                f"ctest lists the test {name!a} in {self.root} in a form that we cannot read"
            )
        return Entry(self.root, name, command, properties, place)
