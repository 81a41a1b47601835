"""Keeps a test from passing on an old program when a build stopped short or a target is gone."""

import functools
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path

from rocmtest.files import write_if_changed
from rocmtest.kinds.hit.steps import Places, Step


def mark_due_steps(steps: Sequence[Step], places: Places, hipcc: Path) -> None:
    """Give each step that is out of date a failure record, which it removes when it succeeds."""

    @functools.cache
    def changed(path: str | Path) -> float:
        return os.stat(path).st_mtime_ns if os.path.exists(path) else math.inf

    due: dict[str, bool] = {}

    def is_due(step: Step) -> bool:
        if step.id not in due:
            made = changed(places.file(step.id, step.extension))
            inputs = [hipcc, places.file(step.id, "sh"), *_other_inputs(step, places)]
            inputs += [places.file(needed.id, needed.extension) for needed in step.after]
            program = step.target and not step.target.is_command and step.target.name
            due[step.id] = (
                made == math.inf
                or any(changed(path) > made for path in inputs)
                or any(map(is_due, step.after))
                or bool(program and not (places.build_root / program).exists())
            )
        return due[step.id]

    for step in list(filter(is_due, steps)):
        # Without its output, the build tool is certain to agree that it must run.
        places.file(step.id, step.extension).unlink(missing_ok=True)
        (places.failures / step.id).touch()


def _other_inputs(step: Step, places: Places) -> list[str | Path]:
    if step.target:
        return [places.sources_digest] if step.target.is_command else []
    depfile = places.file(step.id, "d")
    text = os.fsdecode(depfile.read_bytes()) if depfile.exists() else ""
    words = re.findall(r"(?:\\.|[^\s\\])+", text.partition(": ")[2])
    paths = (re.sub(r"\\([ #])|\$(\$)", r"\1\2", word) for word in words)
    return [os.path.join(places.build_root, path) for path in paths]


def remove_what_is_gone(steps: Sequence[Step], other_ids: Sequence[str], places: Places) -> None:
    """The programs and failure records of steps that the tree no longer has."""
    record = places.scratch / "programs"
    programs = [step.target.name for step in steps if step.target and not step.target.is_command]
    before = os.fsdecode(record.read_bytes()).split("\0") if record.exists() else []
    for name in set(filter(None, before)) - set(programs):
        (places.build_root / name).unlink(missing_ok=True)
    write_if_changed(record, "\0".join(programs))
    for name in set(os.listdir(places.failures)) - {*other_ids, *(step.id for step in steps)}:
        (places.failures / name).unlink()
