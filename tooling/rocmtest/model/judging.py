"""Decides which results of a run count, and gives the verdict on the run."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from rocmtest.model.ids import naming
from rocmtest.model.results import Result
from rocmtest.model.runs import Run
from rocmtest.model.tests import Outcome

NOTHING_CHECKED = "every test was skipped, so nothing was checked"
NOT_ON_HARDWARE = "--require hardware: the GPUs were emulated"
NO_GPU_USED = "--require gpu: no test held a GPU"


class ExitStatus(IntEnum):
    """The exit statuses, which are the same as pytest's."""

    PASSED = 0
    FAILED = 1
    INTERRUPTED = 2
    INTERNAL_ERROR = 3
    REFUSED = 4
    NOTHING_RAN = 5


CUT_SHORT: dict[int, str] = {
    ExitStatus.INTERRUPTED: "the run was interrupted",
    ExitStatus.INTERNAL_ERROR: "the run ended in an internal error",
    ExitStatus.REFUSED: "the run was refused",
}


class Judgement(NamedTuple):
    status: int
    #: These are the reasons why the run does not pass, other than failed tests.
    faults: tuple[str, ...] = ()


def judge_run(
    results: Sequence[Result],
    required: Collection[str] = (),
    faults: Sequence[str] = (),
    *,
    not_started: Sequence[str] = (),
    ended_with: int = ExitStatus.PASSED,
    may_check_nothing: bool = False,
) -> Judgement:
    """Gives the verdict on any run, whether whole, a shard or merged. Any of `faults` fails it.

    `ended_with` is the status of whatever ended the run: a signal, a refusal, or a pytest plugin.
    """
    has_failures = any(result.outcome.is_bad for result in results)
    if ended_with in CUT_SHORT:
        return Judgement(ended_with, (*([] if has_failures else [CUT_SHORT[ended_with]]), *faults))
    if faults or has_failures:
        return Judgement(ExitStatus.FAILED, tuple(faults))
    if ended_with not in (ExitStatus.PASSED, ExitStatus.NOTHING_RAN):
        return Judgement(ended_with)
    if not_started:
        return Judgement(ExitStatus.FAILED, tuple(naming("never ran", not_started)))
    if all(result.outcome is Outcome.SKIPPED for result in results):
        is_on_purpose = results and all(result.disabled_here for result in results)
        if may_check_nothing or is_on_purpose:
            return Judgement(ExitStatus.PASSED)
        return Judgement(ExitStatus.NOTHING_RAN, (NOTHING_CHECKED,) if results else ())
    if "hardware" in required and any(result.emulated for result in results):
        return Judgement(ExitStatus.FAILED, (NOT_ON_HARDWARE,))
    if "gpu" in required and not any(result.tested_gpu for result in results):
        return Judgement(ExitStatus.FAILED, (NO_GPU_USED,))
    return Judgement(ExitStatus.PASSED)


def with_losses(run: Run, *losses: str) -> Run:
    """Fails a run whose results could not all be written or recorded. `losses` say what is lost."""
    status = run.exit_status or ExitStatus.INTERNAL_ERROR
    return replace(run, exit_status=status, faults=(*run.faults, *losses)) if losses else run


def one_for_each_test(results: Iterable[Result]) -> list[Result]:
    """Keeps the last result of each test, unless that would hide a failure.

    A test has a second result if, for example, its fixture failed to tear down.
    """
    kept: dict[str, Result] = {}
    for result in results:
        if result.id not in kept or result.outcome.is_bad or not kept[result.id].outcome.is_bad:
            kept[result.id] = result
    return list(kept.values())
