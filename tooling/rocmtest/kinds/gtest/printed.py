"""Reads what GoogleTest printed. A case can print the same, so no verdict rests on it."""

import re
from collections.abc import Mapping

from rocmtest.kinds.batching.shared import Printed
from rocmtest.process import Log

_START = "[ RUN      ] "
_STEP = re.compile(r"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s,.]+\.[^\s,]+)")
#: These lines repeat what the cases' own have said.
SUMMARY = re.compile(r"(?m)^(?:\[  (?:FAILED |SKIPPED) \] .*| ?\d+ FAILED TESTS?)$")
_LARGEST_LOG = 1 << 28


def printed_by(log: Log, tests: Mapping[str, str]) -> Printed:
    """Divides the output among the tests. `tests` maps each case to its test, in running order."""
    text, position, outputs, rest = log.excerpt(_LARGEST_LOG), 0, {}, []
    for name, test in tests.items():
        if (start := text.find(f"{_START}{name}\n", position)) < 0:
            break  # The program has a printer of its own.
        end = start
        while (end := text.find(f" ] {name}", end + len(_START))) >= 0:
            if text[end + len(name) + 3 : end + len(name) + 4] in " ,\n":
                break
        rest.append(text[position:start])
        position = (text.find("\n", end) + 1 if end >= 0 else 0) or len(text)
        outputs[test] = text[start:position]
    return Printed(outputs, SUMMARY.sub("", "".join([*rest, text[position:]])))


def failed_cases(log: Log) -> tuple[list[str], str]:
    """Returns the cases that failed, and the one that was left unfinished, if any."""
    failed: dict[str, None] = {}
    running = ""
    for block in log.blocks():
        for word, name in _STEP.findall(block):
            running = name if word.startswith("RUN") else ""
            if "FAILED" in word:
                failed[name] = None
    return list(failed), running
