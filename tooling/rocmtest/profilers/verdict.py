"""Judges a run by its output, since a profiler's exit status does not show that all went well."""

import re
from collections.abc import Sequence

from rocmtest.process import Finished
from rocmtest.profilers.commands import words
from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.result import RunResult
from rocmtest.profilers.workloads import CLOSING_LINE

__all__ = ["ABORT_PATTERNS", "fault_of", "unmet_patterns"]

_CRASH_PATTERNS = (
    r"### ERROR ###",
    r"address of faulting memory reference",
    r"exiting with non-zero exit code",
    r"terminate called after throwing an instance",
    r"calling abort(\(\)|\.\.) in ",
)
ABORT_PATTERNS = (*_CRASH_PATTERNS, r"unknown-hash=", r"Exit code: [1-9]")
_CRASH = re.compile("|".join([*_CRASH_PATTERNS, r"\] Signal \d+ caught"]))
_FINALIZED = re.compile(r"\bFinalized\b")
# rocprof-sys-causal announces each of its runs as `0/4: [parent -> child]`.
_CAUSAL_RUN = re.compile(r"\d+/(\d+): \[\d+ -> \d+\]")


def fault_of(
    result: RunResult, ranks: int, finished_regex: str | None, *, profiled: bool
) -> str | None:
    """Why the run was no success. `profiled` says that rocprofiler-systems ran the workload."""
    step = result.steps[-1]
    if not step.ok:
        return f"it {step.ending}"
    if crash := step.log.search(_CRASH):
        doubt = f"reported a crash: {_line_of(crash)}"
    elif finished_regex is not None:
        doubt = "".join(unmet_patterns(result.test_output, [finished_regex], None))
    elif result.workload.is_ours:
        doubt = _missing_closing_lines(step, ranks)
    elif profiled and not (step.log.search(_FINALIZED) or result.get_output_file("**/metadata*")):
        doubt = "the profiler never finalized, so the workload may not have ended"
    else:
        doubt = ""
    return f"it exited with 0, but {doubt}" if doubt else None


def _missing_closing_lines(step: Finished, ranks: int) -> str:
    """It must have reached its end in every rank, each time that it was started."""
    announced = step.log.search(_CAUSAL_RUN)
    expected = max(ranks, 1) * (int(announced[1]) if announced else 1)
    found = sum(block.count(CLOSING_LINE) for block in step.log.blocks())
    if found >= expected:
        return ""
    if found:
        return f"the workload reached its end only {found} of {expected} times"
    return "the workload never reached its end"


def unmet_patterns(
    text: str, pass_regex: Sequence[str] | None, fail_regex: Sequence[str] | None, flags: int = 0
) -> list[str]:
    """Each pattern is searched for alone, so that no match can hide another."""
    wanted, unwanted = words("pass_regex", pass_regex), words("fail_regex", fail_regex)
    try:
        unmet = [f"nothing matches {each!r}" for each in wanted if not re.search(each, text, flags)]
        for pattern in unwanted:
            if found := re.search(pattern, text, flags):
                unmet.append(f"{pattern!r} must not occur, but does: {_line_of(found)}")
    except re.error as error:
        raise ProfilerError(f"{error.pattern!r} is not a regular expression: {error}") from None
    return unmet


def _line_of(found: re.Match[str]) -> str:
    start = max(found.string.rfind("\n", 0, found.start()) + 1, found.start() - 100)
    return found.string[start : found.start() + 200].partition("\n")[0].strip()
