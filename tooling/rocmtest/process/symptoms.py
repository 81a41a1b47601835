"""What the system, or CMake, prints in place of a program that could not start or has crashed."""

import re
from collections.abc import Sequence

#: The dynamic loader and the shell then exit with 127.
LOADER_ERRORS = (
    r"(?m)error while loading shared libraries: .{1,500}|symbol lookup error: .{1,500}"
    r"|: (?:line )?\d+: .{1,500}: (?:command not found|not found|No such file or directory)$"
    r"|env: .{1,500}: No such file or directory$"
)
_IN_CMAKES_WORDS = {
    "Segmentation fault": "SIGSEGV",
    "Bus error": "SIGBUS",
    "Floating-point exception": "SIGFPE",
    "Illegal instruction": "SIGILL",
    "Subprocess aborted": "SIGABRT",
    "Child aborted": "SIGABRT",
    "SIGSYS": "SIGSYS",
}


def signal_that_cmake_reports(command: Sequence[str], end_of_output: str) -> str:
    """`cmake -E env` prints the signal last, and a CMake script has it in its final error."""
    _, has_error, error = end_of_output.rpartition("CMake Error at ")
    said = " ".join(error.split()) if has_error else ""  # CMake wraps the lines of an error.
    # The program's own last line may lack its end. Behind a script, only a whole line counts.
    before = "" if re.search(r"\bcmake\W* -E ", " ".join(command)) else "\n"
    for words, name in _IN_CMAKES_WORDS.items():
        if words in said or f"\n{end_of_output}".endswith(f"{before}{words}\n"):
            return name
    return ""
