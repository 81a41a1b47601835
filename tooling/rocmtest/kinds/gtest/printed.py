"""Reads what GoogleTest printed. A case can print the same, so no verdict rests on it."""

import re
from collections.abc import Sequence

from rocmtest.process import Log
from rocmtest.process.log import shortened

_START = "[ RUN      ] "
_STEP = re.compile(r"\[ (RUN     |      OK| FAILED | SKIPPED) \] ([^\s,.]+\.[^\s,]+)")
_LARGEST_LOG = 1 << 28


def output_by_case(log: Log, names: Sequence[str]) -> dict[str, str]:
    """`names` are in the order in which they ran. One whose lines are not found has no entry."""
    text, position, outputs = log.excerpt(_LARGEST_LOG), 0, {}
    for name in names:
        if (start := text.find(f"{_START}{name}\n", position)) < 0:
            break  # the program has a printer of its own
        end = start
        while (end := text.find(f" ] {name}", end + len(_START))) >= 0:
            if text[end + len(name) + 3 : end + len(name) + 4] in " ,\n":
                break
        position = (text.find("\n", end) + 1 if end >= 0 else 0) or len(text)
        outputs[name] = shortened(text[start:position], whole=log.path)
    return outputs


def failed_cases(log: Log) -> tuple[list[str], str]:
    """Those that failed, and the one that was left unfinished, if any."""
    failed: dict[str, None] = {}
    running = ""
    for block in log.blocks():
        for word, name in _STEP.findall(block):
            running = name if word.startswith("RUN") else ""
            if "FAILED" in word:
                failed[name] = None
    return list(failed), running
