"""Finds signs of a fault in a test's output, and whether the test's expressions expect them."""

import re
from collections.abc import Sequence

from rocmtest.kinds.ctest.expressions import as_ctest_sees, first_match
from rocmtest.process import Finished, Log
from rocmtest.process.symptoms import LOADER_ERRORS

#: Each of these matches all that is printed about one sort of fault.
SANITIZER = (
    r"(?m)(?:ERROR|WARNING): \w+Sanitizer: (?s:.*?)(?:^SUMMARY: .*|\Z)"
    r"|^.*:\d+: runtime error: .*|^SUMMARY: \w+Sanitizer: .*|^========= .*"
)
FAILED_CASE = (
    r"(?m)^.*: (?:Failure$|error: ).*\n(?:(?!\[[ =-]).*\n)*"
    r"|^.*: (?:FAILED|(?:FATAL )?ERROR):(?:.*\n)+?$"
    r"|^.*FAIL(?:ED|URE).*|[1-9]\d* failed|^Failed .*"
)
NO_CASE = r"\b0 tests?.*|No tests ran|No test cases matched.*|test cases: +0 "
GOOGLETESTS_HELP = r"This program contains tests written using Google Test(?s:.*)"
#: What follows the start of the last case.
EARLY_END = r"(?s)(?:\[ RUN {6}\]|\A)(?!.*\[ RUN {6}\]).*"

_SANITIZER_SIGNS = ("Sanitizer: ", ": runtime error: ", "ERROR SUMMARY: ")
_REPORT = (
    r"(?:ERROR|WARNING): \w+Sanitizer: .*|(?<![^\s/\\])[^\s/\\]+:\d+: runtime error: .*"
    r"|========= ERROR SUMMARY: [1-9].*"
)
#: These say that a program could not start, whatever status the script around it exits with.
_NO_LIBRARY = (
    r"error while loading shared libraries: .{1,500}|symbol lookup error: .{1,500}"
    r"|version `\S+' not found \(required by .{1,500}"
)
_NO_PROGRAM = (
    r"(?m)\ACMake Error: (?:Not a file|Error processing file): .*|\A\S*sh: 0: cannot open .*"
    r"|\A\S*python[\d.]*: can't open file .*|\w+ was unable to (?:launch|find) the specified .*"
    r"|\[proxy.*execvp error on file .*|error: execve\(\): .*"
)
#: This is all that `cmake -E env` and `cmake -E chdir` print if the program is missing.
_NONE_FOR_CMAKE = r"\A[Nn]o such file or directory\n\Z"
_REFUSED = r"(?m)^.{1,500}: (?:No such file or directory|Permission denied|command not found)$"
_ASKS_FOR_ABSENCE = r"(?i)no such|not found|loading|shared (lib|obj)|symbol|denied"


def sanitizer_report(log: Log) -> str:
    """Returns the first line of the first sanitizer report in the log."""
    blocks = (block for block in log.blocks() if any(sign in block for sign in _SANITIZER_SIGNS))
    return next((found[0].strip() for block in blocks if (found := re.search(_REPORT, block))), "")


def why_never_started(finished: Finished, asking: Sequence[str], *, skipped: bool) -> str:
    """Returns the line which shows that the program could not start.

    A script may skip because a program is missing, but a missing library is an error even then.
    """
    if finished.ok or any(re.search(_ASKS_FOR_ABSENCE, each) for each in asking):
        return ""
    patterns = [_NO_LIBRARY] if skipped else [_NO_LIBRARY, _NO_PROGRAM]
    patterns += [LOADER_ERRORS, _REFUSED] if finished.never_started and not skipped else []
    patterns += [_NONE_FOR_CMAKE] if "-E" in finished.command and not skipped else []
    found = next(filter(None, map(finished.log.search, patterns)), None)
    return found[0].strip(": \n") if found else ""


def is_asked_for(fault: str, asking: Sequence[str], log: Log) -> bool:
    """Says whether an expression in `asking` matches because of the text that `fault` matches."""
    if not asking:
        return False
    output, pattern = as_ctest_sees(log), re.compile(fault.encode())
    text, rest = b"\n".join(pattern.findall(output)), pattern.sub(b"", output)
    for each in ([expression] for expression in asking):
        is_specific = first_match(each, text) and not first_match(each, b"any output\n")
        if is_specific or (first_match(each, output) and not first_match(each, rest)):
            return True
    return False
