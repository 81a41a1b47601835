"""Checks the types in ctest's listing, into which a tree's own scripts can print."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

#: The other surrogates stand for bytes that are not UTF-8.
_NO_TEXT = re.compile("[\0\ud800-\udc7f\udd00-\udfff]")
_LISTS = (
    *("DEPENDS", "FIXTURES_SETUP", "FIXTURES_REQUIRED", "FIXTURES_CLEANUP", "RESOURCE_LOCK"),
    *("LABELS", "ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES"),
    *("PASS_REGULAR_EXPRESSION", "FAIL_REGULAR_EXPRESSION", "SKIP_REGULAR_EXPRESSION"),
)
_PROPERTIES: dict[str, Any] = {
    **{name: [str] for name in _LISTS},
    "WORKING_DIRECTORY": str,
    "GENERATED_RESOURCE_SPEC_FILE": str,
    "TIMEOUT": float,
    "PROCESSORS": int,
    "RESOURCE_GROUPS": [{"requirements": [{".type": str, "slots": int}]}],
}


def is_sound(name: str, command: Sequence[str], properties: Mapping[str, Any]) -> bool:
    return (
        isinstance(command, list)
        and _are_texts([name, *command, *properties])
        and all(_fits(v, _PROPERTIES[key]) for key, v in properties.items() if key in _PROPERTIES)
    )


def _are_texts(values: Sequence[Any]) -> bool:
    try:
        return not _NO_TEXT.search("".join(values))
    except TypeError:
        return False


def _fits(value: Any, shape: Any) -> bool:
    if isinstance(shape, list):
        return isinstance(value, list) and all(_fits(item, shape[0]) for item in value)
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_fits(value.get(k), s) for k, s in shape.items())
    if shape is str:
        return _are_texts([value])
    return isinstance(value, (int, shape)) and abs(value) < 1e300
