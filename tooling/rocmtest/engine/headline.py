"""Finds the cause of a failure in what its program printed, or in its stack."""

import os
import re

from rocmtest.engine.stacks import fault_of
from rocmtest.process import Finished

_LONGEST = 300
_LAST_BYTES = 1 << 20
#: These are the cause whatever else failed. The first that is there is taken.
_FAULTS = (
    r"Memory access fault by GPU.*",
    r"(?<=aborting with error : )HSA_STATUS_ERROR.*",
    r"HW Exception by GPU.*",
    r"(?<=SUMMARY: )(?!Undefined)\w+Sanitizer: .*",
    r"[^\s/]+:\d+:\d+: runtime error: .*",
    r"(?<=^HIP on the CPU: ).*",
    r"(?<========= )(?:Invalid __\w+__ \w+ of size|Program hit|Error: Race reported).*",
)
#: What a program says as it aborts.
_LAST_WORDS = (
    r"[^\s/]+:\d+: .*[Aa]ssertion [`'].*' failed",
    r"terminate called .*(?:\n +what\(\): .*)?",
)
_CHECKS = (
    r"(?<=^FAILED: )\S.*",
    r"[^\s/]+:\d+: (?:Failure|FAILED:)\n(?:[^\[\n].*\n){1,12}",
    r"^\w+(?:Error|Exception)\b.*(?=\n?\Z)",
    r"^(?:\S+: )?(?i:fatal error|fatal|error|failed)\b[:!].*\w.*",
    r"^.*\b(?:hip|cuda)Error\w+.*",
)
_FRAME = re.compile(r"(?m)^#\d+ +(?:0x\w+ in )?(.+?) \((?:.*\))(?: at (\S.*:\d+)| from (\S.*))?$")
_OF_THE_SYSTEM = re.compile(
    r"^\.\.?/(?:\.\./)*(?:sysdeps|nptl|stdlib|assert|malloc|libio|signal|time|csu|src/lib(?:std|gcc))"
    r"|^/usr/(?:include|lib/gcc)/|/lib(?:c|m|pthread|stdc\+\+|gcc_s)[.-]"
)


def headline_for(finished: Finished, said: str) -> str:
    """To go in place of `said`, the verdict's first line. Empty if that is as good."""
    if finished.ok or said.startswith("order-dependent"):
        return ""
    text = finished.log.excerpt(_LAST_BYTES)
    cause = _first(_FAULTS, text)
    if not cause and finished.ending in said:
        if finished.timed_out:
            cause = (frame := _top_frame(finished.stack)) and f"{finished.ending} in {frame}"
        elif fault := fault_of(finished):
            frame = _top_frame(finished.stack.rpartition("And then:")[2])
            patterns = (*_LAST_WORDS, *_CHECKS) if fault == "SIGABRT" else ()
            words = _first(patterns, text)
            cause = f"{words} ({fault})" if words else frame and f"{fault} in {frame}"
        else:
            cause = _first(_CHECKS, text)
    _, has_more, more = said.partition(f"{finished.ending}; ")
    return cause and cause[:_LONGEST] + (f"; {more}" if has_more else "")


def _first(patterns: tuple[str, ...], text: str) -> str:
    found = next(filter(None, (re.search(each, text, re.MULTILINE) for each in patterns)), None)
    return " ".join(found[0].split()) if found else ""


def _top_frame(stack: str) -> str:
    """The innermost with a name that is not the C or C++ library's, in the first process."""
    for function, line, library in _FRAME.findall(stack.partition("\n\nProcess ")[0]):
        if function != "??" and not _OF_THE_SYSTEM.search(line or library):
            place = line and f" at {os.path.basename(line)}"
            return str(function) + (place or (library and f" of {os.path.basename(library)}"))
    return ""
