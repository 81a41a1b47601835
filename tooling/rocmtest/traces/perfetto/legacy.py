"""Track events in Chrome's style, which give a phase in place of a type, and imply their track."""

from collections.abc import Hashable, Iterator
from typing import Any

from rocmtest.traces.model import Track
from rocmtest.traces.perfetto.flows import Role, role_of_phase
from rocmtest.traces.perfetto.schema import text
from rocmtest.traces.perfetto.steps import ASYNC_BY_CATEGORY, ASYNC_BY_NAME, FLOW, Step

__all__ = ["flow_uses", "implied_track", "phase_of"]

_GLOBAL_SCOPE, _PROCESS_SCOPE = 1, 2
_DIRECTIONS = {1: Role.IN, 2: Role.OUT, 3: Role.THROUGH}
_IDS = ("unscoped_id", "global_id", "local_id")


def phase_of(legacy: Any) -> str:
    return chr(legacy.phase & 0x7F)


def implied_track(step: Step, legacy: Any, writer: Track) -> Track | None:
    """The track that takes the place of the writer's, if there is one."""
    phase = phase_of(legacy)
    pid = legacy.pid if legacy.HasField("pid") else writer.pid
    given = next(filter(legacy.HasField, _IDS), None)
    if given and phase in ASYNC_BY_CATEGORY | ASYNC_BY_NAME:
        scope = step.name if phase in ASYNC_BY_NAME else step.category
        if legacy.id_scope:
            scope = f"{step.category}:{text(legacy.id_scope)}"
        return Track(f"{scope} {getattr(legacy, given):#x}", pid if given == "local_id" else None)
    if phase in "iI" and legacy.instant_scope == _GLOBAL_SCOPE:
        return Track("Global instants")
    if phase in "iI" and legacy.instant_scope == _PROCESS_SCOPE:
        return Track("Process instants", pid)
    if legacy.HasField("pid") or legacy.HasField("tid"):
        tid = legacy.tid if legacy.HasField("tid") else None
        return None if (pid, tid) == (writer.pid, writer.tid) else Track("", pid, tid)
    return None


def flow_uses(step: Step, legacy: Any) -> Iterator[tuple[Role, Hashable]]:
    if step.kind == FLOW:
        identity = legacy.unscoped_id or legacy.global_id or legacy.local_id
        role = role_of_phase(phase_of(legacy), legacy.bind_to_enclosing)
        yield role, (identity, step.category, step.name)
    elif legacy.HasField("bind_id") and legacy.flow_direction in _DIRECTIONS:
        yield _DIRECTIONS[legacy.flow_direction], legacy.bind_id
