"""A test's regular expressions, matched against its output as CTest does."""

import os
import re
from collections.abc import Sequence

from rocmtest.kinds.ctest.regex import compile_regex
from rocmtest.process import Log

PASS, FAIL, SKIP = (f"{word}_REGULAR_EXPRESSION" for word in ("PASS", "FAIL", "SKIP"))
#: An expression may span all of the output, so that has to fit in memory.
LARGEST_OUTPUT = 1 << 30
#: This matches a single branch in which text stands directly before the final `$`, or before a `^`.
_MISPLACED_ANCHOR = re.compile(rb"[^|]*[\w !:]\$|[^|[]*[\w !:]\^(?![*?])[^|]*")


def as_ctest_sees(log: Log) -> bytes:
    """Returns the output as CTest sees it. A NUL ends a line, and each line ends in a newline."""
    output = log.tail(LARGEST_OUTPUT).replace(b"\0", b"\n")
    if b"\r\n" in output:
        output = re.sub(rb"(?<!\r)\r+\n", b"\n", output)
    output = output if output.endswith(b"\n") or not output else output + b"\n"
    return without_tag_lines(output)


def without_tag_lines(output: bytes) -> bytes:
    """Removes the lines that give CDash a label or details, which CTest does not match."""
    if b"<CTest" not in output:
        return output
    return b"\n".join(line for line in output.split(b"\n") if not _has_tag(line))


def _has_tag(line: bytes) -> bool:
    tags = (b"CTestDetails", b"CTestLabel")
    return any(b"</%s>" % tag in line.partition(b"<%s>" % tag)[2] for tag in tags)


def first_match(patterns: Sequence[str], output: bytes) -> tuple[str, re.Match[bytes]] | None:
    for pattern in patterns:
        try:
            if match := compile_regex(pattern).search(output):
                return pattern, match
        except ValueError:
            continue  # An invalid expression never matches in CTest either.
    return None


def unmatchable(patterns: Sequence[str]) -> list[str]:
    """Returns the reason for each pattern that no output can match."""
    faults = []
    for pattern in patterns:
        try:
            compile_regex(pattern)
        except ValueError as error:
            faults.append(f"{pattern} is not valid in CMake: {error}")
            continue
        if "(" not in pattern and _MISPLACED_ANCHOR.fullmatch(os.fsencode(pattern)):
            faults.append(
                f"in {pattern}, ^ and $ stand for the ends of the whole output, "
                "and CTest ends that with a newline"
            )
    return faults


def line_of(match: re.Match[bytes]) -> str:
    start = max(match.string.rfind(b"\n", 0, match.start()) + 1, match.start() - 80)
    return match.string[start : start + 200].partition(b"\n")[0].decode(errors="replace")
