"""Finds the processes that a Python object holds, as a pool does its workers."""

import enum
import gc
import subprocess
import sys
import types

#: Through these, everything in the interpreter could be reached.
_NOT_FOLLOWED = (type, types.ModuleType, types.FunctionType, types.FrameType, types.GeneratorType)
_DEEPEST, _MOST_OBJECTS = 8, 100_000


class Left(enum.Enum):
    """What a test has left behind."""

    NOTHING = enum.auto()
    #: It left processes, which have been killed.
    KILLED = enum.auto()
    #: It left processes that a library watches. If they died, the library would raise an error in a
    #: later test.
    WATCHED = enum.auto()


def processes_held_by(value: object) -> set[int]:
    multiprocessing = sys.modules.get("multiprocessing.process")
    kinds = (subprocess.Popen, *([multiprocessing.BaseProcess] if multiprocessing else ()))
    level, seen, found = [value], {id(value)}, set[int]()
    for _ in range(_DEEPEST):
        processes = (each for each in level if issubclass(type(each), kinds))
        # A closed process of multiprocessing's would raise an error if it were asked for its id.
        found.update(getattr(vars(each).get("_popen", each), "pid", 0) for each in processes)
        parts = gc.get_referents(*(e for e in level if not issubclass(type(e), _NOT_FOLLOWED)))
        level = list({id(each): each for each in parts if id(each) not in seen}.values())
        seen.update(map(id, level))
        if len(seen) > _MOST_OBJECTS:
            break
    return found
