"""Finds the cause of a failure in what its program printed, or in its stack."""

import os
import re
from collections.abc import Sequence

from rocmtest.process import Finished
from rocmtest.process.conventions import WINDOWS
from rocmtest.process.windows.statuses import ABORTED

SECOND_RUN = "From a second run"
SIGNALS_OF_FAULTS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGSYS")
_ABORTS = ("SIGABRT", ABORTED)
_LONGEST = 300
_LAST_BYTES = 1 << 20
#: This matches a file name and a line. It starts only where a word does, or a long word would take
#: hours to search.
_PLACE = r"(?<![^\s/\\])[^\s/\\]+:\d+"
#: Any of these faults is the cause, whatever else failed. The first one that is found is taken.
_FAULTS = (
    r"Memory access fault by GPU.*",
    r"(?<=aborting with error : )HSA_STATUS_ERROR.*",
    r"HW Exception by GPU.*",
    r"(?<=SUMMARY: )(?!Undefined)\w+Sanitizer: .*",
    _PLACE + r":\d+: runtime error: .*",
    r"(?<=^HIP on the CPU: ).*",
    r"(?<========= )(?:Invalid __\w+__ \w+ of size|Program hit|Error: Race reported).*",
)
#: What a program says as it aborts.
_LAST_WORDS = (
    _PLACE + r": .*[Aa]ssertion [`'].*' failed",
    r"terminate called .*(?:\n +what\(\): .*)?",
)
_CHECKS = (
    r"(?<=^FAILED: )(?!0\b)\S.*",
    _PLACE + r":\w+:FAIL\b.*",
    _PLACE + r": (?:Failure|FAILED:)\n(?:[^\[\n].*\n){1,12}",
    r"^\w+(?:Error|Exception)\b.*(?=\n?\Z)",
)
_LAST_LINES = 20
_COMPLAINT = re.compile(
    r"(?i:\b(?:error|fatal|failed|failure|mismatch|cannot|could not|unable to)\b)"
    r"|\b(?:hip|cuda)Error"
)
#: This matches lines that only look like complaints: a count of zero, a check that went well, or a
#: bare verdict.
_HARMLESS = re.compile(
    r"(?i)\b(?:no|0) (?:\w+ )?(?:error|fail|mismatch)|(?:errors?|failed|failures?)\W+0\b(?!x)"
    r"|\b(?:ok|passed|as expected)\W*$|\b(?:max|mean|relative|absolute) error|^\W*(?:test )?\w+\W*$"
)
_FRAME = re.compile(r"(?m)^#\d+ +(?:0x\w+ in )?(.+?) \((?:.*\))(?: at (\S.*:\d+)| from (\S.*))?$")
_OF_THE_SYSTEM = re.compile(
    r"^\.\.?/(?:\.\./)*(?:sysdeps|nptl|stdlib|assert|malloc|libio|signal|time|csu|src/lib(?:std|gcc))"
    r"|^/usr/(?:include|lib/gcc)/|/lib(?:c|m|pthread|stdc\+\+|gcc_s)[.-]"
)


def fault_of(finished: Finished) -> str:
    """Returns the signal with which the program or its child crashed."""
    if WINDOWS:
        return finished.signal or ""
    name = finished.signal or finished.signal_of_child
    return name if name in SIGNALS_OF_FAULTS and not finished.timed_out else ""


def headline_for(finished: Finished, said: str) -> str:
    """Returns a better first line than the verdict's `said`, or an empty string."""
    if finished.ok:
        return ""
    text = finished.log.excerpt(_LAST_BYTES)
    fault, cause = fault_of(finished), _first(_FAULTS, text)
    if fault not in ("", *_ABORTS) and " runtime error: " in cause:
        cause = ""  # the program went on after that
    if not cause and finished.ending in said:
        cause = _of_its_end(finished, fault, text)
    _, has_more, more = said.partition(f"{finished.ending}; ")
    return cause and cause[:_LONGEST] + (f"; {more}" if has_more else "")


def _of_its_end(finished: Finished, fault: str, text: str) -> str:
    program = os.path.basename(finished.program)
    if finished.timed_out:
        frame = _top_frame(finished.stack.split("\n\nProcess "), program)
        return frame and f"{finished.ending} in {frame}"
    if finished.signal == "SIGKILL":
        return (
            f"{program} {finished.ending}, but not by rocmtest; did the machine run out of memory?"
        )
    if not fault:
        return _first(_CHECKS, text) or _complaint(text)
    if fault in _ABORTS and (words := _first((*_LAST_WORDS, *_CHECKS), text) or _complaint(text)):
        return f"{words} ({fault})"
    frame = _top_frame(finished.stack.split("And then:")[::-1], program)
    # What the first run left behind may have led the second elsewhere.
    when = " (in a second run)" if SECOND_RUN in finished.stack else ""
    return frame and f"{fault} in {frame}{when}"


def _first(patterns: tuple[str, ...], text: str) -> str:
    found = next(filter(None, (re.search(each, text, re.MULTILINE) for each in patterns)), None)
    return " ".join(found[0].split()) if found else ""


def _complaint(text: str) -> str:
    lines = (line[:_LONGEST].strip() for line in reversed(text.splitlines()[-_LAST_LINES:]))
    return next((e for e in lines if _COMPLAINT.search(e) and not _HARMLESS.search(e)), "")


def _top_frame(stacks: Sequence[str], program: str) -> str:
    """Returns the innermost named frame outside the C and C++ libraries, from the first stack that
    has one.
    """
    for function, line, library in (frame for stack in stacks for frame in _FRAME.findall(stack)):
        if function != "??" and not _OF_THE_SYSTEM.search(line or library):
            where = f"at {os.path.basename(line)}" if line else f"of {os.path.basename(library)}"
            return f"{function} {where}{'' if line or library else program}"
    return ""
