"""Finds the tests that make another test, the victim, fail when they run before it."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

from rocmtest.model import first_line

T = TypeVar("T")

#: If more tests are needed, some resource is running out. Naming each of them would take long and
#: tell little.
MOST_POLLUTERS = 4
#: This is enough for two polluters among 50,000 tests, or for four among 200.
MOST_TRIALS = 36


def find_polluters(
    earlier: Sequence[T], most_trials: int
) -> Generator[Sequence[T], bool, Sequence[T]]:
    """Yields the tests to run before the victim, and must be sent whether the victim then failed.

    The victim is known to pass alone. The first trial has all of `earlier`, and the result is empty
    if the victim passes that too. Otherwise the result is the shortest trial that it failed.
    """
    if not earlier or most_trials < 1 or not (yield earlier):
        return ()
    shortest, trials_left = earlier, most_trials - 1
    candidates, needed = earlier, list[T]()
    # Each round finds the last candidate that is needed.
    while len(needed) < MOST_POLLUTERS:
        low, high = 1, len(candidates)
        while low < high:
            if not trials_left:
                return shortest
            middle, trials_left = (low + high) // 2, trials_left - 1
            if (yield (trial := [*candidates[:middle], *needed])):
                high, shortest = middle, trial
            else:
                low = middle + 1
        candidates, needed = candidates[: high - 1], [candidates[high - 1], *needed]
        if not (candidates and trials_left):
            break
        trials_left -= 1
        if (yield needed):
            return needed
    return shortest


def run_trials(
    search: Generator[Sequence[T], bool, Sequence[T]], fails_after: Callable[[Sequence[T]], bool]
) -> Sequence[T]:
    """Completes a search for a caller that can wait for each trial."""
    try:
        trial = next(search)
        while True:
            trial = search.send(fails_after(trial))
    except StopIteration as end:
        found: Sequence[T] = end.value
        return found


def named_polluters(names: Sequence[str]) -> tuple[str, ...]:
    """Returns the names for the result to record. If there are too many, it returns none."""
    return tuple(names) if len(names) <= MOST_POLLUTERS else ()


def order_dependent(names: Sequence[str], reason: str, *, alone: str = "passes") -> str:
    """Words the failure of a victim that fails for `reason` after the named tests."""
    who = " and ".join(named_polluters(names))
    who = who or f"{len(names)} tests, the last of them {names[-1]}"
    headline = f"order-dependent: it {alone} alone, but fails after {who}: {first_line(reason)}"
    return "\n\n".join(filter(None, [headline, reason.partition("\n")[2].strip()]))
