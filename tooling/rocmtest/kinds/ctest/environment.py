"""The variables that a CTest test runs with."""

import itertools
import os
from collections import defaultdict
from collections.abc import Mapping

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.process.conventions import variable_name

_SEPARATORS = {"string": "", "path_list": os.pathsep, "cmake_list": ";"}


def environment(entry: Entry, inherited: Mapping[str, str], gpu_count: int) -> dict[str, str]:
    """Raises ValueError for a modification that CTest refuses."""
    env = dict(inherited)
    for setting in entry.words("ENVIRONMENT"):
        name, equals, value = setting.partition("=")
        name = variable_name(name)
        if equals:
            env[name] = value
        else:
            env.pop(name, None)
    before = dict(env) if "ENVIRONMENT_MODIFICATION" in entry.properties else env
    for modification in entry.words("ENVIRONMENT_MODIFICATION"):
        _modify(env, modification, before)
    env.pop("CTEST_RESOURCE_GROUP_COUNT", None)
    return env | _resources(entry, gpu_count) if gpu_count and entry.gpu_types else env


def _modify(env: dict[str, str], modification: str, before: Mapping[str, str]) -> None:
    name, _, rest = modification.partition("=")
    name = variable_name(name)
    operation, colon, value = rest.partition(":")
    joining, _, end = operation.rpartition("_")
    if colon and operation == "set":
        env[name] = value
    elif colon and operation == "reset" and name in before:
        env[name] = before[name]
    elif colon and operation in ("reset", "unset"):
        env.pop(name, None)
    elif colon and joining in _SEPARATORS and end in ("append", "prepend"):
        parts = [env[name], value] if env.get(name) else [value]
        env[name] = _SEPARATORS[joining].join(parts if end == "append" else parts[::-1])
    else:
        raise ValueError(f"ENVIRONMENT_MODIFICATION has {modification!r}, not NAME=OPERATION:VALUE")


def _resources(entry: Entry, gpu_count: int) -> dict[str, str]:
    """A lease hides the other devices, so the ids start at 0. Too few devices are shared."""
    ids = itertools.cycle(range(gpu_count))
    variables = {"CTEST_RESOURCE_GROUP_COUNT": str(len(entry.resource_groups))}
    for number, group in enumerate(entry.resource_groups):
        by_type = defaultdict(list)
        for name, slots in group:
            by_type[name].append(f"id:{next(ids)},slots:{slots}")
        variables[f"CTEST_RESOURCE_GROUP_{number}"] = ",".join(sorted(by_type))
        for name, given in by_type.items():
            variables[f"CTEST_RESOURCE_GROUP_{number}_{name.upper()}"] = ";".join(given)
    return variables
