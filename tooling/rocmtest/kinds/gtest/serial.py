"""Runs a program's cases one after another without pytest, for CTest."""

import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path

from rocmtest import process
from rocmtest.kinds.gtest.listing import Case, list_cases
from rocmtest.kinds.gtest.programs import NO_GOOGLETEST, TIMEOUT_SECONDS, Program
from rocmtest.kinds.gtest.report import judge, read_report
from rocmtest.model import Outcome


def run_cases(
    program: Program, inherited: Mapping[str, str], say: Callable[[str], None]
) -> Outcome:
    """The outcome of the whole: any failure fails it, and with no pass it is skipped."""
    if program.path is None:
        say(NO_GOOGLETEST)
        return Outcome.SKIPPED
    cases = [case for case in list_cases(program, inherited) if not case.disabled]
    outcomes = {_run_case(program, case, inherited, say) for case in cases}
    return next(
        (each for each in (Outcome.FAILED, Outcome.PASSED) if each in outcomes), Outcome.SKIPPED
    )


def _run_case(
    program: Program, case: Case, inherited: Mapping[str, str], say: Callable[[str], None]
) -> Outcome:
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as name:
        folder = Path(name)
        report = folder / "gtest-report.xml"
        finished = process.run(
            program.command(report, *case.flags),
            log=folder / "output.log",
            timeout=program.timeout or TIMEOUT_SECONDS,
            cwd=folder,
            env={**inherited, "TMPDIR": name, "PWD": name, **program.variables(inherited)},
        )
        verdict = judge(case.name, read_report(report), finished)
        if verdict.outcome.is_bad:
            say(f"$ {finished.command_line}\n{finished.log.excerpt()}")
    say(f"{case.name} {verdict.outcome.value}: {verdict.reason}".rstrip(": "))
    return verdict.outcome
