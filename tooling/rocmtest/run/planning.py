"""Turns the selected tests into jobs, and decides what each waits for and which start first."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from rocmtest.distribute.durations import estimates
from rocmtest.engine.backlog import Capacity, Job
from rocmtest.engine.devices import why_too_small
from rocmtest.engine.planning import plan
from rocmtest.engine.pool import Lease
from rocmtest.model import Needs, Outcome, Verdict, own_name
from rocmtest.run.gpus import GpuSupport
from rocmtest.run.tests import Test

_RETIRED = Verdict(Outcome.ERROR, "too few GPUs are left for this test: sick ones were retired")


def plan_jobs(
    tests: Sequence[Test],
    executor_of: Callable[[Test], Capacity],
    gpus: GpuSupport,
    durations: Mapping[str, float],
    *,
    longest_first: bool,
) -> list[Job]:
    # A lock that only one test names stops nobody, and would give that test a queue of its own.
    users = Counter(name for test in tests for name in test.needs.locks)
    jobs = []
    for test, seconds in zip(tests, estimates([test.id for test in tests], durations), strict=True):
        needs = needs_here(test, gpus)
        if needs.locks:
            needs = needs._replace(locks=tuple(name for name in needs.locks if users[name] > 1))
        is_timed = test.id in durations
        jobs.append(
            Job(test.id, test, executor_of(test), needs, seconds, is_timed, group=test.group)
        )
    plan(jobs, [test.relations for test in tests], longest_first=longest_first)
    return jobs


def needs_here(test: Test, gpus: GpuSupport) -> Needs:
    """Returns a test's needs here. It needs no GPU if it will not start, or runs on the CPU."""
    if _known_verdict(test, gpus):
        return Needs()
    return test.needs if gpus.devices or not test.needs.gpus else test.needs._replace(gpus=0)


def reason_not_to_start(job: Job, test: Test, gpus: GpuSupport, lease: Lease) -> Verdict | None:
    if reason := reason_whatever_the_lease(job, test, gpus):
        return reason
    if lease.refusal:
        return Verdict(Outcome.ERROR, lease.refusal)
    return _RETIRED if job.needs.gpus and not lease.devices else None


def reason_whatever_the_lease(job: Job, test: Test, gpus: GpuSupport) -> Verdict | None:
    if known := _known_verdict(test, gpus):
        return known
    if failed := [own_name(setup.id) for setup in job.setups if setup.failed]:
        cause = f"not run, since its fixture was not set up: {', '.join(failed)} failed"
        return Verdict(Outcome.ERROR, cause)
    return None


def _known_verdict(test: Test, gpus: GpuSupport) -> Verdict | None:
    if test.policy.skip is not None:
        return Verdict(Outcome.SKIPPED, test.policy.skip)
    if known := (test.spec and test.spec.verdict) or gpus.shortfall(test.needs.gpus):
        return known
    lack = why_too_small(test.needs, gpus.devices)
    return Verdict(Outcome.SKIPPED, lack) if lack else None
