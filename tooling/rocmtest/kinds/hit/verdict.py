"""Judges one HIT test, in the same way for our engine and for CTest."""

import os
import re
from collections.abc import Sequence

from rocmtest.kinds.hip_skip import line_about_too_few_gpus, reason_for_skip
from rocmtest.kinds.hit.launch import printed_passed
from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished, Log
from rocmtest.process.symptoms import LOADER_ERRORS

_SKIP_CODE = 127
_SKIP_REASON = re.compile(r"SKIPPED: *(.{1,200})")


def judge(finished: Finished) -> Verdict:
    program = os.path.basename(finished.program)
    if finished.timed_out:
        return Verdict(Outcome.FAILED, f"{finished.command_line} {finished.ending}")
    if finished.returncode == _SKIP_CODE:
        if cause := finished.log.search(LOADER_ERRORS):
            return Verdict(Outcome.FAILED, f"{program} could not run: {cause[0].lstrip(': ')}")
        said = finished.log.search(_SKIP_REASON)
        reason = said[1].strip() if said else reason_for_skip(finished.log)
        return Verdict(Outcome.SKIPPED, reason or "the program exited with 127")
    if finished.ok and (reason := reason_for_skip(finished.log)):
        if finished.log.search(r"\bFAILED\b"):
            return Verdict(Outcome.FAILED, f"{program} skipped, but also printed FAILED")
        return Verdict(Outcome.SKIPPED, reason)
    printed = printed_passed(finished)
    if finished.ok and printed:
        if line := line_about_too_few_gpus(finished.log):
            return Verdict(Outcome.SKIPPED, f"it saw too few GPUs: {line}")
        return Verdict(Outcome.PASSED)
    if printed:
        return Verdict(Outcome.FAILED, f"{program} printed PASSED but {finished.ending}")
    joint = "but" if finished.ok else "and"
    return Verdict(Outcome.FAILED, f"{program} {finished.ending} {joint} did not print PASSED")


def build_failure(
    build_root: str, executable: str, failures: str, steps: Sequence[str]
) -> Verdict | None:
    """Returns a verdict if the program did not build.

    `failures` is the folder with a record for each of `steps` that failed or is due.
    """
    records = list(filter(os.path.exists, (f"{failures}/{step}" for step in steps)))
    if messages := [text for path in records if (text := Log(path).excerpt())]:
        return Verdict(Outcome.FAILED, "\n".join(messages))
    if records:
        cause = "was not built from its current sources; build the target build_tests"
    elif not os.path.isfile(os.path.join(build_root, executable)):
        cause = "is missing; build again" if steps else "is never built"
    else:
        return None
    return Verdict(Outcome.FAILED, f"{executable} {cause}")
