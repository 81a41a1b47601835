"""CTest's verdict on a test, and our doubts about a pass."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.regex import compile_regex
from rocmtest.kinds.gtest.printed import failed_cases
from rocmtest.model import Check, Outcome, Verdict, naming
from rocmtest.process import Finished
from rocmtest.process.symptoms import LOADER_ERRORS

_PASS, _FAIL, _SKIP = (f"{word}_REGULAR_EXPRESSION" for word in ("PASS", "FAIL", "SKIP"))
#: An expression may span all of the output, so that has to fit in memory.
_LARGEST_OUTPUT = 1 << 30
_SUMMARY_BYTES = 1 << 16
_GTEST_PASSED = re.compile(rb"\[  PASSED  \] (?:\x1b\[m)?(\d+) tests?\.")
_GTEST_FAILED = re.compile(rb"\n ?\d+ FAILED TESTS?\r?\n")
_CATCH2_RAN_NOTHING = re.compile(rb"={70,}\S*\r?\n\S*No tests ran")


def judge(entry: Entry, finished: Finished) -> Verdict:
    """Neither an expression nor WILL_FAIL excuses a signal or a timeout."""
    ending = f"{os.path.basename(finished.program)} {finished.ending}"
    if finished.timed_out and finished.returncode == 0:
        ending += "; a process that it starts counts for as long as that keeps the output open"
    if finished.timed_out or finished.signal:
        return Verdict(Outcome.FAILED, ending)
    wanted, unwanted, skipping = map(entry.words, (_PASS, _FAIL, _SKIP))
    output = b""
    if wanted or unwanted or skipping:
        if finished.log.size > _LARGEST_OUTPUT:
            return Verdict(
                Outcome.FAILED, "it printed over 1 GiB, too much to match expressions in"
            )
        output = _as_ctest_sees_it(finished.log.tail(_LARGEST_OUTPUT))
    if found := _first_match(skipping, output):
        return Verdict(Outcome.SKIPPED, f"the output matches {_SKIP} {found[0]}")
    if finished.returncode == entry.properties.get("SKIP_RETURN_CODE"):
        return Verdict(
            Outcome.SKIPPED, f"it exited with {finished.returncode}, its SKIP_RETURN_CODE"
        )
    if found := _first_match(unwanted, output):
        fault = f"{ending} and printed {_line_of(found[1])!r}, which matches {_FAIL} {found[0]}"
    elif wanted and not _first_match(wanted, output):
        fault = f"{ending} and printed no match for {_PASS} {' or '.join(wanted)}"
        fault += "".join(f"; {each}" for each in _invalid(wanted))
    else:
        fault = "" if wanted or finished.ok else ending
    will_fail = bool(entry.properties.get("WILL_FAIL"))
    if bool(fault) != will_fail:
        return Verdict(Outcome.FAILED, fault or f"{ending}, but WILL_FAIL expects it to fail")
    return Verdict(Outcome.PASSED, doubt=_doubt(entry, finished, will_fail))


def with_failed_cases(verdict: Verdict, finished: Finished) -> Verdict:
    """Names them, if the program that failed is GoogleTest's."""
    if not verdict.outcome.is_bad:
        return verdict
    failed, unfinished = failed_cases(finished.log)
    causes = naming("failed", failed) + ([f"it was running {unfinished}"] if unfinished else [])
    checks = [Check(name, Outcome.FAILED) for name in failed]
    checks += [Check(unfinished, Outcome.FAILED, "it never ended")] if unfinished else []
    return replace(verdict, reason="; ".join([verdict.reason, *causes]), checks=tuple(checks))


def _doubt(entry: Entry, finished: Finished, will_fail: bool) -> str:
    """Why a test that CTest passes may have checked nothing, or have gone wrong."""
    if will_fail:
        cause = finished.returncode == 127 and finished.log.search(LOADER_ERRORS)
        return f"it failed only because it could not run: {cause[0].lstrip(': ')}" if cause else ""
    if not finished.ok:
        return f"it {finished.ending}, which CTest overlooks when {_PASS} matches"
    if invalid := _invalid(entry.words(_FAIL)):
        return f"nothing can match its {_FAIL}: {invalid[0]}"
    if entry.words(_PASS):
        return ""  # it may be looking for just what would make us doubt
    summary = finished.log.tail(_SUMMARY_BYTES)
    if counts := _GTEST_PASSED.findall(summary):
        if _GTEST_FAILED.search(summary.rpartition(b"[  PASSED  ]")[2]):
            return "GoogleTest reported failed cases, but the program exited with 0"
        if not any(map(int, counts)):
            skipped = b"[  SKIPPED ]" in summary
            return "GoogleTest skipped every case" if skipped else "GoogleTest ran no case"
    return "Catch2 ran no case" if _CATCH2_RAN_NOTHING.search(summary) else ""


def _as_ctest_sees_it(output: bytes) -> bytes:
    """It reads lines, which a NUL ends too, and gives each a plain newline."""
    output = output.replace(b"\0", b"\n")
    if b"\r\n" in output:
        output = re.sub(rb"(?<!\r)\r+\n", b"\n", output)
    return output if output.endswith(b"\n") or not output else output + b"\n"


def _first_match(patterns: Sequence[str], output: bytes) -> tuple[str, re.Match[bytes]] | None:
    for pattern in patterns:
        try:
            if match := compile_regex(pattern).search(output):
                return pattern, match
        except ValueError:
            continue  # in CTest too, it never matches
    return None


def _invalid(patterns: Sequence[str]) -> list[str]:
    faults = []
    for pattern in patterns:
        try:
            compile_regex(pattern)
        except ValueError as error:
            faults.append(f"{pattern} is not valid in CMake: {error}")
    return faults


def _line_of(match: re.Match[bytes]) -> str:
    start = max(match.string.rfind(b"\n", 0, match.start()) + 1, match.start() - 80)
    return match.string[start : start + 200].partition(b"\n")[0].decode(errors="replace")
