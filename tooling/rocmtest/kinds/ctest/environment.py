"""The variables that a CTest test runs with."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.model.resources import Allotment
from rocmtest.process.conventions import variable_name

_SEPARATORS = {"string": "", "path_list": os.pathsep, "cmake_list": ";"}


def environment(
    entry: Entry, inherited: Mapping[str, str], allotted: Sequence[Allotment] | None
) -> dict[str, str]:
    """Returns a test's variables. Raises ValueError for a modification that CTest refuses."""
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
    return env if allotted is None else env | _resources(entry, allotted)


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


def _resources(entry: Entry, allotted: Sequence[Allotment]) -> dict[str, str]:
    groups = [defaultdict[str, list[str]](list) for _ in entry.words("RESOURCE_GROUPS")]
    for want, id_, _ in allotted:
        groups[want.group][want.type].append(f"id:{id_},slots:{want.slots}")
    variables = {"CTEST_RESOURCE_GROUP_COUNT": str(len(groups))}
    for number, by_type in enumerate(groups):
        variables[f"CTEST_RESOURCE_GROUP_{number}"] = ",".join(sorted(by_type))
        for name, given in by_type.items():
            variables[f"CTEST_RESOURCE_GROUP_{number}_{name.upper()}"] = ";".join(given)
    return variables
