"""CTest's verdict on a test."""

import os
from dataclasses import replace

from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.expressions import (
    FAIL,
    LARGEST_OUTPUT,
    PASS,
    SKIP,
    as_ctest_sees,
    first_match,
    line_of,
    unmatchable,
)
from rocmtest.kinds.gtest.printed import failed_cases
from rocmtest.model import Check, Outcome, Verdict, naming
from rocmtest.process import Finished

_PASSED = Verdict(Outcome.PASSED)


def judge(entry: Entry, finished: Finished) -> Verdict:
    """Judges a test as CTest does. No expression or WILL_FAIL excuses a signal or a timeout."""
    ending = f"{os.path.basename(finished.program)} {finished.ending}"
    if finished.timed_out and finished.returncode == 0:
        ending += "; a process that it starts counts for as long as that keeps the output open"
    if finished.timed_out or finished.signal:
        return Verdict(Outcome.FAILED, ending)
    wanted, unwanted, skipping = map(entry.words, (PASS, FAIL, SKIP))
    output = b""
    if wanted or unwanted or skipping:
        if finished.log.size > LARGEST_OUTPUT:
            return Verdict(
                Outcome.FAILED, "it printed over 1 GiB, too much to match expressions in"
            )
        output = as_ctest_sees(finished.log)
    if found := first_match(skipping, output):
        return Verdict(Outcome.SKIPPED, f"the output matches {SKIP} {found[0]}")
    if finished.returncode == entry.properties.get("SKIP_RETURN_CODE"):
        return Verdict(
            Outcome.SKIPPED, f"it exited with {finished.returncode}, its SKIP_RETURN_CODE"
        )
    if found := first_match(unwanted, output):
        fault = f"{ending} and printed {line_of(found[1])!r}, which matches {FAIL} {found[0]}"
    elif wanted and not first_match(wanted, output):
        fault = f"{ending} and printed no match for {PASS} {' or '.join(wanted)}"
        fault += "".join(f"; {each}" for each in unmatchable(wanted))
    else:
        fault = "" if wanted or finished.ok else ending
    will_fail = bool(entry.properties.get("WILL_FAIL"))
    if bool(fault) != will_fail:
        return Verdict(Outcome.FAILED, fault or f"{ending}, but WILL_FAIL expects it to fail")
    if finished.ok or will_fail:
        return _PASSED
    doubt = f"it {finished.ending}, which CTest overlooks when {PASS} matches"
    return Verdict(Outcome.PASSED, doubt=doubt)


def with_failed_cases(verdict: Verdict, finished: Finished) -> Verdict:
    """Adds the failed cases to the verdict, if the program is a GoogleTest program."""
    if not verdict.outcome.is_bad:
        return verdict
    failed, unfinished = failed_cases(finished.log)
    causes = naming("failed", failed) + ([f"it was running {unfinished}"] if unfinished else [])
    checks = [Check(name, Outcome.FAILED) for name in failed]
    checks += [Check(unfinished, Outcome.FAILED, "it never ended")] if unfinished else []
    return replace(verdict, reason="; ".join([verdict.reason, *causes]), checks=tuple(checks))
