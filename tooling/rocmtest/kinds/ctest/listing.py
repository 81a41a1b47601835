"""Asks ctest for the tests of a tree."""

import json
import os
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.kinds.ctest import regex
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.outdated import OutdatedPrograms
from rocmtest.kinds.ctest.scripts import ScriptEffects, effects_in, write_stand_in
from rocmtest.kinds.ctest.shapes import is_sound
from rocmtest.kinds.ctest.testfiles import texts_of
from rocmtest.workspace.cmake import cache_of, find_program

#: Some trees run every one of their programs in order to list its cases.
LISTING_SECONDS = 1800.0
_LARGEST_LISTING = 1 << 30


class CTestError(RocmtestError):
    """The tests of a CTest tree cannot be listed."""


@dataclass
class CTestTree:
    root: Path
    settings: Settings
    #: What ctest takes as -C.
    named_config: str | None = None
    #: These two are known once `entries` has been called.
    effects: ScriptEffects = field(default_factory=ScriptEffects)
    outdated: OutdatedPrograms = field(init=False, repr=False, compare=False)

    def entries(self, sandbox: Sandbox) -> list[Entry]:
        if "\N{REPLACEMENT CHARACTER}" in os.fsencode(self.root).decode(errors="replace"):
            raise CTestError(
                f"ctest's list of tests garbles a path that is not UTF-8, as {self.root} is; "
                "build in a folder with another name"
            )
        entries = self._parse(self._ask(sandbox, "--show-only=json-v1"))
        self.effects = effects_in(sandbox.folder)
        self.outdated = OutdatedPrograms(self.root, [entry.command for entry in entries])
        # Those of another configuration would fail in CTest, but are left out of its JSON.
        if any(b"NOT_AVAILABLE" in text for text in texts_of(self.root)):
            total = re.search(r"Total Tests: (\d+)", self._ask(sandbox, "--show-only"))
            if total and (absent := int(total[1]) - len(entries)):
                raise CTestError(
                    f"{absent} tests in {self.root} are not available in the configuration "
                    f"{self._config or '(none)'}; name another with --ctest-config"
                )
        return entries

    def command_now(self, entry: Entry, sandbox: Sandbox) -> Sequence[str]:
        """For a program that was not there at first: an earlier test may have built it."""
        only_it = ("--tests-regex", f"^{regex.escape(entry.name)}$", "-FA", ".*")
        found = self._parse(self._ask(sandbox, "--show-only=json-v1", *only_it))
        folder = entry.properties.get("WORKING_DIRECTORY")
        same = (each for each in found if each.properties.get("WORKING_DIRECTORY") == folder)
        return next((each.command for each in same), ())

    def environment(self, ambient: Mapping[str, str]) -> dict[str, str]:
        """What ctest gives every test."""
        env = {**ambient, "CTEST_INTERACTIVE_DEBUG_MODE": "1"}
        if self._config:
            env["CMAKE_CONFIG_TYPE"] = self._config
        for name in self.effects.unset:
            env.pop(name, None)
        return env | self.effects.variables

    @cached_property
    def default_timeout(self) -> float:
        """CTest has none, which is 0, unless the project includes its module CTest."""
        path = self.root / "DartConfiguration.tcl"
        found = path.is_file() and re.search(rb"(?m)^TimeOut: *(\d+)", path.read_bytes())
        return float(found[1]) if found else 0.0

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

    def _ask(self, sandbox: Sandbox, *arguments: str) -> str:
        """From a folder of our own, since even listing overwrites the tree's LastTest.log."""
        if not (ctest := find_program("ctest", self._cache, self.settings)):
            raise CTestError(
                f"the tests in {self.root} are listed by ctest, which is not on PATH; "
                "install CMake, for instance with `pip install cmake`"
            )
        write_stand_in(sandbox.folder, self.root)
        finished = sandbox.run([ctest, *arguments, *(["-C", self._config] if self._config else [])])
        if not finished.ok:
            said = finished.log.excerpt(4096).strip()
            raise CTestError(f"ctest {finished.ending} listing the tests in {self.root}:\n{said}")
        return finished.log.tail(_LARGEST_LISTING).decode(errors="surrogateescape")

    def _parse(self, text: str) -> list[Entry]:
        """Warnings, and whatever the tree's own scripts print, may stand around the JSON."""
        start = re.search(r'(?m)^\{\s*"backtraceGraph"', text)
        try:
            listing, _ = json.JSONDecoder().raw_decode(text, start.start() if start else 0)
            if sys.getfilesystemencoding() != "utf-8":  # its names must reach the system unchanged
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
