"""Runs a GoogleTest or Catch2 program's cases one after another, for CTest."""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from rocmtest.engine.sandbox import scratch_sandbox
from rocmtest.kinds.catch2 import cases as catch2
from rocmtest.kinds.gtest import cases as gtest
from rocmtest.kinds.gtest.filters import runs_disabled, selector_in
from rocmtest.kinds.programs import LISTING_SECONDS, NO_GOOGLETEST, TIMEOUT_SECONDS, Program
from rocmtest.model import Outcome


def run_cases(
    kind: str, program: Program, environ: Mapping[str, str], say: Callable[[str], None]
) -> Outcome:
    """Returns the program's outcome. It fails if any case fails, and is skipped if none passes."""
    if program.path is None:
        say(NO_GOOGLETEST)
        return Outcome.SKIPPED
    framework, wanted = (gtest, selector_in(program.args)) if kind == "gtest" else (catch2, bool)
    with scratch_sandbox(environ, timeout=LISTING_SECONDS) as sandbox:
        cases = framework.list_cases(program, sandbox)
    enabled = kind == "gtest" and runs_disabled(program.args, {**environ, **program.environment})
    cases = [case for case in cases if wanted(case.name) and (enabled or not case.disabled)]
    outcomes = {_run_and_tell(framework, program, case, environ, say) for case in cases}
    if any(outcome.is_bad for outcome in outcomes):
        return Outcome.FAILED
    return Outcome.PASSED if outcomes - {Outcome.SKIPPED} else Outcome.SKIPPED


def _run_and_tell(
    framework: ModuleType,
    program: Program,
    case: Any,
    environ: Mapping[str, str],
    say: Callable[[str], None],
) -> Outcome:
    with scratch_sandbox(environ, timeout=program.timeout or TIMEOUT_SECONDS) as sandbox:
        verdict = framework.run_case(program, case, sandbox)
        if verdict.outcome.is_bad:
            say(sandbox.transcript(environ))
    say(f"{case.name} {verdict.outcome.value}: {verdict.reason}".rstrip(": "))
    return Outcome(verdict.outcome)
