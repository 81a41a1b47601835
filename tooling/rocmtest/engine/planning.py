"""Links jobs by their relations, and gives each its place in the order."""

from collections import defaultdict
from collections.abc import Sequence

from rocmtest.engine.backlog import Job
from rocmtest.engine.ordering import Tests, in_running_order, prerequisites


def plan(jobs: Sequence[Job], relations: Tests, *, longest_first: bool) -> None:
    """The jobs of one group stay together and in their order, for the sake of what they share."""
    waits = prerequisites(relations)
    followers = defaultdict(list)
    for index, each in waits.items():
        jobs[index].waits_for = len(each.after)
        jobs[index].setups = tuple(jobs[setup] for setup in sorted(each.setups))
        if (own := relations[index]) and own.cleans_up:
            jobs[index].tidies = tuple(jobs[earlier] for earlier in each.after)
        for earlier in each.after:
            followers[earlier].append(jobs[index])
    longest: dict[str, float] = defaultdict(float)
    for job in jobs:
        longest[job.group] = max(longest[job.group], job.seconds)
    order = in_running_order([job.id for job in jobs], waits)
    for position, index in reversed(list(enumerate(order))):
        job = jobs[index]
        job.position, job.followers = position, tuple(followers.get(index, ()))
        if longest_first:
            job.priority = longest[job.group] if job.group else job.seconds
            job.priority += max((follower.priority for follower in job.followers), default=0.0)
