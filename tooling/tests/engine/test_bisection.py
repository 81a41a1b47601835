"""The search for the tests after which another fails."""

import random

import pytest

from rocmtest.engine.bisection import MOST_TRIALS, find_polluters, run_trials


def search(count, fails_after, most_trials=MOST_TRIALS):
    trials = []

    def noted(trial):
        assert list(trial) == sorted(trial)
        trials.append(trial)
        return fails_after(trial)

    return list(run_trials(find_polluters(range(count), most_trials), noted)), len(trials)


@pytest.mark.parametrize(("count", "needed"), [(1, 1), (2, 2), (9, 3), (50_000, 2), (200, 4)])
def test_it_finds_exactly_the_polluters(count, needed):
    for seed in range(10):
        polluters = set(random.Random(seed).sample(range(count), needed))
        assert search(count, polluters.issubset)[0] == sorted(polluters)


def test_a_failure_that_does_not_come_again_costs_one_trial():
    assert search(1000, lambda trial: False) == ([], 1)
    assert search(0, lambda trial: True) == ([], 0)


@pytest.mark.parametrize("most_trials", range(1, 30))
def test_a_search_that_is_cut_short_gives_tests_after_which_the_victim_fails(most_trials):
    for fails_after in ({3, 400, 900}.issubset, lambda trial: len(trial) > 600):
        found, trials = search(1000, fails_after, most_trials)
        assert fails_after(found) and trials <= most_trials
