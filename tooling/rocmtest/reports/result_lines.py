"""Encodes results as JSON, quickly where one differs from the last only in its name and times."""

import functools
import json
from dataclasses import fields
from json.encoder import encode_basestring_ascii as quoted
from operator import attrgetter
from typing import Any

from rocmtest.model import Attempt, Result
from rocmtest.model.results import OWN_FIELDS


@functools.cache
def _names_in(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def fields_of(record: Any) -> dict[str, Any]:
    """Returns a dataclass's fields, several times faster than `dataclasses.asdict`."""
    return {name: getattr(record, name) for name in _names_in(record.__class__)}


encode = json.JSONEncoder(default=fields_of, check_circular=False).encode
_of_result, _of_attempt = (
    attrgetter(*(name for name in _names_in(each) if name not in OWN_FIELDS))
    for each in (Result, Attempt)
)
#: This text stands in for each of a result's own values while a template is made.
_GAP = "\0\0"


class ResultEncoder:
    def __init__(self, before: dict[str, object] | None = None) -> None:
        """Each object starts with the fields of `before`."""
        self._before = before or {}
        self._last: object = None
        self._template = ""

    def __call__(self, result: Result) -> str:
        if len(result.attempts) != 1 or result.attempts[0].endings:
            return encode(self._before | fields_of(result))
        (attempt,) = result.attempts
        if (common := (_of_result(result), _of_attempt(attempt))) != self._last:
            self._last, self._template = common, ""
            return encode(self._before | fields_of(result))
        if not (template := self._template or self._new_template(result)):
            return encode(self._before | fields_of(result))
        times = attempt.start, attempt.seconds, result.timeout_share
        return template % (quoted(result.id), *times, quoted(result.title))

    def _new_template(self, result: Result) -> str:
        attempt = fields_of(result.attempts[0]) | {"start": _GAP, "seconds": _GAP}
        gaps = {"id": _GAP, "attempts": [attempt], "timeout_share": _GAP, "title": _GAP}
        parts = (
            encode(self._before | fields_of(result) | gaps).replace("%", "%%").split(quoted(_GAP))
        )
        # A text of the test's own may look like a gap.
        self._template = "%s".join(parts) if len(parts) == len(OWN_FIELDS) else ""
        return self._template
