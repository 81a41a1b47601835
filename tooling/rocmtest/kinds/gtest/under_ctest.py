"""Runs a program's cases one after another, for CTest."""

from collections.abc import Callable, Mapping

from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.gtest.cases import LISTING_SECONDS, Case, list_cases, run_case
from rocmtest.kinds.gtest.programs import NO_GOOGLETEST, TIMEOUT_SECONDS, Program
from rocmtest.model import Outcome


def run_cases(program: Program, environ: Mapping[str, str], say: Callable[[str], None]) -> Outcome:
    """The outcome of the whole: any failure fails it, and with no pass it is skipped."""
    if program.path is None:
        say(NO_GOOGLETEST)
        return Outcome.SKIPPED
    with scratch_sandbox(environ, timeout=LISTING_SECONDS) as sandbox:
        cases = [case for case in list_cases(program, sandbox) if not case.disabled]
    outcomes = {_run_and_tell(program, case, environ, say) for case in cases}
    return next(
        (each for each in (Outcome.FAILED, Outcome.PASSED) if each in outcomes), Outcome.SKIPPED
    )


def _run_and_tell(
    program: Program, case: Case, environ: Mapping[str, str], say: Callable[[str], None]
) -> Outcome:
    with scratch_sandbox(environ, timeout=program.timeout or TIMEOUT_SECONDS) as sandbox:
        verdict = run_case(program, case, sandbox)
        if verdict.outcome.is_bad:
            say(sandbox.transcript(environ))
    say(f"{case.name} {verdict.outcome.value}: {verdict.reason}".rstrip(": "))
    return verdict.outcome
