"""What a test is, how it ended, and the verdict on a run. All of it is plain data."""

from rocmtest.model.ids import name_for_id, naming, path_in, pinned_id, split_pinned
from rocmtest.model.judging import (
    NO_GPU_USED,
    NOT_ON_HARDWARE,
    NOTHING_CHECKED,
    ExitStatus,
    Judgement,
    judge_run,
)
from rocmtest.model.results import INTERRUPTED, NO_SHARD_RAN_IT, Attempt, Ending, Result, first_line
from rocmtest.model.runs import Change, Comparison, Origin, Run, Trend
from rocmtest.model.tests import Bounds, Check, Excuse, Needs, Outcome, Relations, TestSpec, Verdict

__all__ = [
    "INTERRUPTED",
    "NOTHING_CHECKED",
    "NOT_ON_HARDWARE",
    "NO_GPU_USED",
    "NO_SHARD_RAN_IT",
    "Attempt",
    "Bounds",
    "Change",
    "Check",
    "Comparison",
    "Ending",
    "Excuse",
    "ExitStatus",
    "Judgement",
    "Needs",
    "Origin",
    "Outcome",
    "Relations",
    "Result",
    "Run",
    "TestSpec",
    "Trend",
    "Verdict",
    "first_line",
    "judge_run",
    "name_for_id",
    "naming",
    "path_in",
    "pinned_id",
    "split_pinned",
]
