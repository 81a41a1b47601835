"""How large and how deep a document from outside may be. Past that, it is refused at once."""

import json
from pathlib import Path
from typing import Any

from rocmtest.config.fields import Field, FieldError

DEEPEST = 50
TOO_DEEP = f"it is nested over {DEEPEST} levels deep"


def read_at_most(path: Path, mebibytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read((mebibytes << 20) + 1)
    except OSError as error:
        raise FieldError(f"cannot read {path}: {error.strerror}") from error
    if len(data) > mebibytes << 20:
        raise FieldError(f"{path} is over {mebibytes} MiB, too large for a configuration")
    return data


def hint_on(data: bytes) -> str:
    """For an error of syntax whose cause, as after copying from a web page, cannot be seen."""
    return "; the file has no-break spaces" if "\N{NO-BREAK SPACE}".encode() in data else ""


def shallow(document: Any) -> Any:
    """Raises RecursionError as a parser would, but well before `str` or `==` could."""
    level = [document]
    for _ in range(DEEPEST):
        groups = (each.values() if isinstance(each, dict) else each for each in _containers(level))
        level = [inner for group in groups for inner in group]
    if _containers(level):
        raise RecursionError
    return document


def _containers(values: list[Any]) -> list[Any]:
    return [each for each in values if isinstance(each, (dict, list))]


def read_json(data: bytes, source: str) -> Field:
    try:
        return Field(shallow(json.loads(data)), source)
    except RecursionError:
        raise FieldError(f"cannot read {source}: {TOO_DEEP}") from None
    except ValueError as error:
        raise FieldError(f"{source} is not JSON: {error}") from error
