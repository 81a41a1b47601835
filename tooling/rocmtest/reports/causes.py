"""Groups the failures that have one cause."""

import re
from collections import defaultdict
from collections.abc import Iterable

from rocmtest.model import Result
from rocmtest.model.unfinished import was_lost

#: These parts of a message differ from one process to the next.
_INCIDENTAL = re.compile(
    r"0x[0-9a-fA-F]{6,}|==\d+==|\b(?:pid|process|node-)[ =]?\d+", re.IGNORECASE
)
#: A failed check is one cause, whatever values it was given.
_CHECK = re.compile(r"(?:FAILED: )?(\S+\.\w{1,4}:\d+): ")
_ONLY_A_STATUS = re.compile(r" exited with \d+$")
_ASSERT = re.compile(r"(?m)^\S+\.py:\d+: AssertionError$")


def by_cause(results: Iterable[Result]) -> list[list[Result]]:
    """Groups the failed results, largest group first. A group's first message is its title."""
    groups: dict[str, list[Result]] = defaultdict(list)
    for result in results:
        if result.outcome.is_bad and not was_lost(result):
            groups[cause_of(result)].append(result)
    return sorted(groups.values(), key=len, reverse=True)


def cause_of(result: Result) -> str:
    if (message := result.message).startswith("assert ") and (at := _ASSERT.search(result.details)):
        return at[0]
    return check[1] if (check := _CHECK.match(message)) else _INCIDENTAL.sub("", message)


def cause_in_a_log(result: Result) -> str:
    """Tests that run the same shell may be unrelated, so their last output is part of the cause."""
    if not _ONLY_A_STATUS.search(result.message):
        return cause_of(result)
    *_, last, _ = "", "", *result.output.splitlines()  # The very last line says how it ended.
    return cause_of(result) + ("" if last.startswith("$ ") else re.sub(r"\d+", "", last))
