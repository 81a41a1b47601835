"""A run's exit status, and why it does not pass where no failed test says so."""

from collections.abc import Sequence

import pytest

from rocmtest.model import Result, judge_run, naming
from rocmtest.plugin.choosing.rerun_from import unchecked
from rocmtest.plugin.choosing.rules import is_never_run
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.requirements import is_required
from rocmtest.plugin.selection import CRITERIA

CUT_SHORT: dict[int, str] = {
    pytest.ExitCode.INTERRUPTED: "the run was interrupted",
    pytest.ExitCode.INTERNAL_ERROR: "the run ended in an internal error",
    pytest.ExitCode.USAGE_ERROR: "the run was refused",
}


def judge_session(
    session: pytest.Session,
    results: Sequence[Result],
    not_started: Sequence[str],
    of_the_machine: Sequence[str],
) -> tuple[int, tuple[str, ...]]:
    """`of_the_machine` are faults that fail it whatever its tests did."""
    status, faults = _by_its_tests(session, results, not_started)
    if status == pytest.ExitCode.NO_TESTS_COLLECTED and _is_spare_shard(session):
        status, faults = pytest.ExitCode.OK, ()
    if of_the_machine and status in (pytest.ExitCode.OK, pytest.ExitCode.NO_TESTS_COLLECTED):
        status = pytest.ExitCode.TESTS_FAILED
    return status, (*faults, *of_the_machine)


def _by_its_tests(
    session: pytest.Session, results: Sequence[Result], not_started: Sequence[str]
) -> tuple[int, tuple[str, ...]]:
    config, status = session.config, session.exitstatus
    if refusal := gpu_support_of(config).refusal:
        return pytest.ExitCode.TESTS_FAILED, (refusal,)
    if status in CUT_SHORT:
        is_explained = any(result.outcome.is_bad for result in results)
        return status, () if is_explained else (CUT_SHORT[status],)
    if faults := [*config.stash[CRITERIA].faults, *unchecked(config, results)]:
        return pytest.ExitCode.TESTS_FAILED, tuple(faults)
    if status != pytest.ExitCode.OK:
        return status, ()
    # One shard may well have been dealt no GPU test. The merge asks it of them all.
    required = ["gpu"] if is_required(config, "gpu") and not config.stash[CRITERIA].shard else []
    judgement = judge_run(results, required, naming("never ran", not_started))
    return pytest.ExitCode(judgement.status), judgement.faults


def _is_spare_shard(session: pytest.Session) -> bool:
    """TheRock splits a job in the same number of shards, however few tests its tier has."""
    criteria = session.config.stash[CRITERIA]
    if not (session.config.option.rocmtest_therock and criteria.shard) or criteria.all_skip:
        return False
    # If the machine made a test skip, the other shards may have checked nothing either.
    return all(map(is_never_run, session.items))
