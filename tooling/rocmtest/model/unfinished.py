"""Marks and recognises the tests that did not run to their end, and the runs that died.

Stored runs of every release show this only through their texts. Those texts are read nowhere else.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from rocmtest.model.ids import naming
from rocmtest.model.judging import judge_run, one_for_each_test
from rocmtest.model.results import INTERRUPTED, NO_SHARD_RAN_IT, Result
from rocmtest.model.runs import Run
from rocmtest.model.tests import Outcome

#: Every fault about how a run ended starts with the first text. The message of a test that was
#: running then starts with it too, and ends with the second.
_ABOUT_ITS_END, _WHILE_IT_RAN = "the run ", " while it ran"


def was_lost(result: Result) -> bool:
    """Says whether a merge made this result for a test that none of its shards ran."""
    return result.message == NO_SHARD_RAN_IT and result.outcome is Outcome.ERROR


def is_unfinished(result: Result) -> bool:
    if result.outcome is not Outcome.ERROR:
        return False
    # Any other test that has attempts did end, whatever its message may say about a run.
    return result.was_interrupted or (not result.attempts and says_unfinished(result.message))


def says_unfinished(message: str) -> bool:
    """Says whether this is the message of a test whose run was stopped, killed or lost."""
    died = message.startswith(_ABOUT_ITS_END) and message.endswith(_WHILE_IT_RAN)
    return died or message in (INTERRUPTED, NO_SHARD_RAN_IT)


def unfinished_tests(run: Run) -> list[str]:
    """Lists the tests to run again. The lost rounds of --repeat cannot be made up."""
    if any(result.runs for result in run.results):
        return []
    return [*(result.id for result in run.results if is_unfinished(result)), *run.not_started]


def only_broke_off(run: Run) -> bool:
    """Says whether the run's only fault is that it ended before all its tests had."""
    has_tests_left = bool(unfinished_tests(run)) or not run.results
    return has_tests_left and all(fault.startswith(_ABOUT_ITS_END) for fault in run.faults)


def dead_run(
    run: Run,
    how: str,
    final: Sequence[Result],
    interim: Mapping[str, Result],
    running: Collection[str],
    faults: Iterable[str],
) -> Run:
    """Completes the record of a run that died. `how` is a phrase such as "was killed".

    `interim` has the tests that had ended in a batch, but had no final result yet.
    """
    repeated = {result.id: result for result in final if result.runs}
    results = [*final, *(r for r in interim.values() if r.outcome.is_bad or r.id not in repeated)]
    for test in running:
        so_far = repeated.get(test) or interim.get(test) or Result(test, Outcome.PASSED)
        if not so_far.outcome.is_bad:
            cut_short = Result(test, Outcome.ERROR, f"{_ABOUT_ITS_END}{how}{_WHILE_IT_RAN}")
            results.append(replace(cut_short, runs=so_far.runs, failures=so_far.failures))
    death = "; ".join([_ABOUT_ITS_END + how, *naming("it was running", list(running), most=100)])
    judgement, ended = judge_run(results, faults=[death, *faults]), {r.id for r in results}
    return replace(
        run,
        results=tuple(one_for_each_test(results)),
        exit_status=judgement.status,
        faults=judgement.faults,
        not_started=tuple(test for test in run.not_started if test not in ended),
    )
