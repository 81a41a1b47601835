"""Reads from Ninja's manifest and logs what each file is built from, and when it was built.

Ninja's own explanation names one cause for each output, so a harmless one would hide the others.
It is asked only about changed commands, whose hashes differ between its versions.
"""

import os
import re
import shutil
import tempfile
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from rocmtest import process
from rocmtest.process.conventions import WINDOWS
from rocmtest.workspace.build_graph import BuildGraph
from rocmtest.workspace.build_inputs import BINARY, BuildInputs, text_of, tool_variables
from rocmtest.workspace.makefiles import prerequisites_in
from rocmtest.workspace.tree import WorkspaceError

_SECONDS = 300
_NEW_COMMAND = re.compile(r"explain: command line (?:changed|not found in log) for (.+)")
_SOURCE = re.compile(r"\.([ch](c|h|pp|xx)?|cuh?|hip|inc)$")
_WORD = re.compile(r"(?:\$.|[^\s$:])+")
_STATEMENT = re.compile(r"(?m)^build ((?:\$.|[^$:\n])+): (\S+)(.*)\n((?:  .*\n)*)")
_EVERYTHING = "rocmtest-everything"
#: From 1970 to the start of Ninja's clock on Windows, which counts in steps of 100 ns.
_WINDOWS_EPOCH = (12_622_770_400 - 11_644_473_600) * 10**9


class _Statement(NamedTuple):
    """A build statement, with its parts spelled as in the manifest."""

    outputs: str
    rule: str
    inputs: str
    variables: str


class Ninja(BuildGraph):
    def __init__(self, inputs: BuildInputs) -> None:
        super().__init__(inputs)
        own = inputs.path(f"build-{inputs.config}.ninja")
        self._manifest = own if os.path.isfile(own) else inputs.path("build.ninja")
        self._text = self._with_includes(self._manifest)
        statements = map(_Statement._make, _STATEMENT.findall(self._text))
        self._statements = {
            output: each for each in statements for output in self._paths(each.outputs)
        }
        rows = (line.split("\t") for line in text_of(inputs.path(".ninja_log")).splitlines())
        self._log = {inputs.path(r[3]): int(r[2]) for r in rows if len(r) == 5 and r[2].isdecimal()}

    def makes(self, path: str) -> bool:
        return path in self._statements and self._statements[path].rule != "phony"

    def needs(self, output: str) -> list[str]:
        statement = self._statements[output]
        read = [line.strip() for line in self._headers.get(output, "").splitlines()]
        if depfile := re.search(r"(?m)^  depfile = (.+)", statement.variables):
            read = read or prerequisites_in(Path(self.inputs.path(_plain(depfile[1]))))
        return [*self._declared(statement), *map(self.inputs.path, read)]

    def is_certain(self, output: str) -> bool:
        if BINARY.search(output) or (_SOURCE.search(output) and not os.path.exists(output)):
            return True
        return output in self._log and not self._always_runs(self._statements[output])

    def compile_command(self, output: str) -> str:
        name = _plain(_WORD.findall(self._statements[output].outputs)[0])
        return self._ask("-f", self._manifest, "-t", "commands", "-s", name).strip()

    def recorded_time(self, output: str) -> int | None:
        if not (time := self._log.get(output)):
            return None
        if time < 1 << 32:  # Before version 1.9, Ninja counts seconds.
            return time * 10**9
        return time * 100 + _WINDOWS_EPOCH if WINDOWS else time

    def has_new_command(self, output: str) -> bool:
        return output in self._new_commands

    def _paths(self, words: str) -> list[str]:
        names = _WORD.findall(words.replace("${cmake_ninja_workdir}", ""))
        return [self.inputs.path(_plain(name)) for name in names if name != "|"]

    def _declared(self, statement: _Statement) -> list[str]:
        """Returns the inputs, with aliases expanded and without order-only dependencies."""
        declared = []
        for path in self._paths(statement.inputs.partition(" || ")[0]):
            alias = None if self.makes(path) else self._statements.get(path)
            declared += self._declared(alias) if alias else []
            declared += [] if alias and not os.path.isfile(path) else [path]
        return declared

    def _always_runs(self, statement: _Statement) -> bool:
        is_custom = statement.rule == "CUSTOM_COMMAND"
        return is_custom and not all(map(os.path.exists, self._paths(statement.outputs)))

    @cached_property
    def _headers(self) -> dict[str, str]:
        """Maps each output to the files that its compiler read, one on each line."""
        blocks = self._ask("-f", self._manifest, "-t", "deps").split("\n\n")
        parts = (block.partition(": #deps ") for block in blocks)
        return {self.inputs.path(name): rest.partition("\n")[2] for name, _, rest in parts if rest}

    @cached_property
    def _new_commands(self) -> set[str]:
        if not self._log:  # An archive may have left out the hidden files.
            return set()

        def emptied(found: re.Match[str]) -> str:
            """A command that runs in every build would hide the changes to all that follow it."""
            is_idle = self._always_runs(_Statement._make(found.groups()))
            return f"build {found[1]}: phony || .\n" if is_idle else found[0]

        made = {each.outputs for each in self._statements.values() if each.rule != "phony"}
        wanted = " ".join(sorted(_WORD.findall(outputs)[0] for outputs in made))
        text = _STATEMENT.sub(emptied, self._text)
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            # Under another name, Ninja does not stop to remake the manifest.
            manifest = Path(scratch, "build.ninja")
            manifest.write_bytes(os.fsencode(f"{text}\nbuild {_EVERYTHING}: phony {wanted}\n"))
            said = self._ask("-f", str(manifest), "-d", "explain", _EVERYTHING)
        return set(map(self.inputs.path, _NEW_COMMAND.findall(said)))

    def _with_includes(self, manifest: str) -> str:
        def included(line: re.Match[str]) -> str:
            return self._with_includes(self.inputs.path(_plain(line[1])))

        return re.sub(r"(?m)^include (.+)", included, text_of(manifest))

    def _ask(self, *arguments: str) -> str:
        """Returns Ninja's output, if it is installed. A dry run does not rewrite its logs."""
        if not shutil.which(self.inputs.tool):
            return ""
        with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
            command, log = [self.inputs.tool, "-n", *arguments], Path(scratch, "log")
            finished = process.run(
                command, log=log, timeout=_SECONDS, cwd=self.inputs.build_dir, env=tool_variables()
            )
            said = text_of(log)
        if not (finished.ok or "missing and no known rule" in said):
            raise WorkspaceError(
                f"ninja {finished.ending} when asked about {self.inputs.build_dir}:\n{said[-2000:]}"
            )
        return said


def _plain(word: str) -> str:
    return re.sub(r"\$(.)", r"\1", word) if "$" in word else word
