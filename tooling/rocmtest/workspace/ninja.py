"""Asks Ninja why it would build a file again."""

import os
import re
import shutil
import tempfile
from collections.abc import Collection, Sequence
from pathlib import Path

from rocmtest import process
from rocmtest.workspace.build_inputs import BINARY, BuildInputs
from rocmtest.workspace.tree import WorkspaceError

_SECONDS = 300
_CHANGED = re.compile(r"older than most recent input (.+) \(-?\d+ vs -?\d+\)")
_COMMAND = re.compile(r"explain: command line (?:changed|not found in log) for (.+)")
_UNMADE = re.compile(r"explain: (?:output |deps for ')(.+?)(?: doesn't exist|' are missing)")
_DIRTY = re.compile(r"(?m)explain: (.+) is dirty$")
_NO_RULE = re.compile(r"error: '(.+)', needed by '.+', missing and no known rule")
_SOURCE = re.compile(r"\.([ch](c|h|pp|xx)?|cuh?|hip|inc)$")
_WORD = r"(?:\$.|[^\s$:])+"
_CUSTOM_COMMAND = re.compile(rf"(?m)^build((?: {_WORD})+): CUSTOM_COMMAND.*\n(?:  .*\n)*")


def why_any_is_due(inputs: BuildInputs, targets: Collection[str]) -> str:
    """One that Ninja does not know would keep it from answering for the others."""
    if not shutil.which(inputs.tool):
        return ""
    command = [inputs.tool, "-t", "targets", "all"]
    _, listed = process.capture(command, timeout=_SECONDS, cwd=inputs.build_dir)
    known = {line.rpartition(": ")[0] for line in listed.splitlines()}.intersection(targets)
    return why_due(inputs, *sorted(known)) if known else ""


def why_due(inputs: BuildInputs, *targets: str) -> str:
    """That Ninja has work to do is not enough: some commands run in every build."""
    if not shutil.which(inputs.tool):
        return ""
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        # By its full name Ninja does not know it for an output, and does not stop to remake it.
        manifest = Path(inputs.path("build.ninja"))
        while True:
            said = _explanation(inputs, manifest, targets, Path(scratch, "log"))
            if cause := _cause(inputs, said):
                return cause
            # Ninja gives one cause for each output, so such a command hides the others.
            text = _whole(inputs, manifest) if (never_made := _UNMADE.findall(said)) else ""
            if (without := _without_commands(text, never_made)) == text:
                return _missing(inputs, list(filter(os.path.isabs, _DIRTY.findall(said))))
            manifest = Path(scratch, "build.ninja")
            manifest.write_bytes(os.fsencode(without))


def _explanation(inputs: BuildInputs, manifest: Path, targets: Sequence[str], log: Path) -> str:
    command = [inputs.tool, "-f", str(manifest), "-n", "-d", "explain", "--", *targets]
    finished = process.run(command, log=log, timeout=_SECONDS, cwd=inputs.build_dir)
    said = os.fsdecode(log.read_bytes())
    log.unlink()
    if not (finished.ok or "unknown target" in said or _NO_RULE.search(said)):
        raise WorkspaceError(
            f"ninja {finished.ending} when asked about {targets[0]}:\n{said[-2000:]}"
        )
    return said


def _cause(inputs: BuildInputs, said: str) -> str:
    changed = filter(inputs.counts, _CHANGED.findall(said))
    # Other files may be missing because the command that names them never creates them.
    needed = [*_NO_RULE.findall(said), *filter(BINARY.search, _UNMADE.findall(said))]
    needed += filter(_SOURCE.search, _DIRTY.findall(said))
    causes = [
        *(f"{inputs.path(name)} has changed" for name in changed),
        *(f"the command that makes {name} has changed" for name in _COMMAND.findall(said)),
    ]
    return causes[0] if causes else _missing(inputs, needed)


def _missing(inputs: BuildInputs, names: Collection[str]) -> str:
    paths = map(inputs.path, filter(inputs.counts, names))
    return next((f"{path} is missing" for path in paths if not os.path.exists(path)), "")


def _whole(inputs: BuildInputs, manifest: Path) -> str:
    text = os.fsdecode(manifest.read_bytes())
    return re.sub(r"(?m)^include (.+)", lambda m: _whole(inputs, Path(inputs.path(m[1]))), text)


def _without_commands(manifest: str, outputs: Collection[str]) -> str:
    """The custom commands that have one of `outputs` become ones with nothing to do."""

    def emptied(rule: re.Match[str]) -> str:
        own = {re.sub(r"\$(.)", r"\1", word) for word in re.findall(_WORD, rule[1])}
        return rule[0] if own.isdisjoint(outputs) else f"build{rule[1]}: phony || .\n"

    return _CUSTOM_COMMAND.sub(emptied, manifest)
