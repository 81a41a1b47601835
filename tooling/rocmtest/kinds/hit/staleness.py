"""Keeps a test from passing on an old program when a build stopped short or a target is gone."""

import functools
import math
import os
from collections.abc import Sequence
from pathlib import Path

from rocmtest.files import write_if_changed
from rocmtest.kinds.hit.steps import Places, Step, with_prerequisites
from rocmtest.workspace.makefiles import prerequisites_in


def mark_due_steps(steps: Sequence[Step], places: Places, hipcc: Path) -> None:
    """Gives each outdated step a failure record, which the step removes when it succeeds."""

    @functools.cache
    def changed(path: str | Path) -> float:
        return os.stat(path).st_mtime_ns if os.path.exists(path) else math.inf

    due: set[str] = set()
    for step in with_prerequisites(steps):
        made = changed(places.file(step.id, step.extension))
        inputs = [hipcc, places.file(step.id, "sh"), *_other_inputs(step, places)]
        inputs += [places.file(needed.id, needed.extension) for needed in step.after]
        program = step.target and not step.target.is_command and step.target.name
        if (
            made == math.inf
            or any(changed(path) > made for path in inputs)
            or any(needed.id in due for needed in step.after)
            or (program and not os.path.exists(places.build_root / program))
        ):
            due.add(step.id)
            # Without its output, the build tool is certain to agree that it must run.
            places.file(step.id, step.extension).unlink(missing_ok=True)
            (places.failures / step.id).touch()


def _other_inputs(step: Step, places: Places) -> list[str | Path]:
    if step.target:
        return [places.sources_digest] if step.target.is_command else []
    return [places.build_root / name for name in prerequisites_in(places.file(step.id, "d"))]


def remove_what_is_gone(steps: Sequence[Step], other_ids: Sequence[str], places: Places) -> None:
    """Removes the programs and failure records of steps that the tree no longer has."""
    record = places.scratch / "programs"
    programs = [step.target.name for step in steps if step.target and not step.target.is_command]
    before = os.fsdecode(record.read_bytes()).split("\0") if record.exists() else []
    for name in set(filter(None, before)) - set(programs):
        if os.path.isfile(places.build_root / name):
            (places.build_root / name).unlink()
    write_if_changed(record, os.fsencode("\0".join(programs)))
    for name in set(os.listdir(places.failures)) - {*other_ids, *(step.id for step in steps)}:
        (places.failures / name).unlink()
