"""The verdict on a run."""

from collections.abc import Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

from rocmtest.model.results import Result
from rocmtest.model.tests import Outcome

NOTHING_CHECKED = "every test was skipped, so nothing was checked"
NOT_ON_HARDWARE = "--require hardware: the GPUs were emulated"
NO_GPU_USED = "--require gpu: no test used a GPU"


class ExitStatus(IntEnum):
    """The same numbers as pytest's."""

    PASSED = 0
    FAILED = 1
    INTERRUPTED = 2
    INTERNAL_ERROR = 3
    NOTHING_RAN = 5


class Judgement(NamedTuple):
    status: ExitStatus
    #: Why it does not pass, where no failed test says so.
    faults: tuple[str, ...] = ()


def judge_run(
    results: Sequence[Result], required: Collection[str] = (), faults: Sequence[str] = ()
) -> Judgement:
    """The only verdict on a run, be it whole, a shard, or merged. Any of `faults` fails it."""
    if faults or any(result.outcome.is_bad for result in results):
        return Judgement(ExitStatus.FAILED, tuple(faults))
    if all(result.outcome is Outcome.SKIPPED for result in results):
        return Judgement(ExitStatus.NOTHING_RAN, (NOTHING_CHECKED,) if results else ())
    if "hardware" in required and any(result.emulated for result in results):
        return Judgement(ExitStatus.FAILED, (NOT_ON_HARDWARE,))
    if "gpu" in required and not any(result.tested_gpu for result in results):
        return Judgement(ExitStatus.FAILED, (NO_GPU_USED,))
    return Judgement(ExitStatus.PASSED)
