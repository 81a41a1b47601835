"""Describes the history of each failure in a run that is not stored yet."""

from collections.abc import Mapping

from rocmtest.history.nights import night
from rocmtest.history.nights.failing import Streak, streaks
from rocmtest.history.nights.flaky import flakiness, outages
from rocmtest.history.nights.night import Place
from rocmtest.history.nights.questions import streak_of
from rocmtest.history.nights.store import Store
from rocmtest.history.nights.window import Window
from rocmtest.history.nights.wording import run_words, since_words


def pasts(store: Store, place: Place, branch: str, failures: Mapping[str, str]) -> dict[str, str]:
    """Returns a phrase about each failure, or nothing if the place has no runs.

    `failures` maps names to states. A branch's own runs count only while there are no others.
    """
    window = Window(store, place)
    if not window.rows and branch:
        window = Window(store, place, branch)
    if not window.rows:
        return {}
    tests = {name: test for name in failures if (test := store.number(name)) is not None}
    found, common = streaks(window, tests.values()), outages(window)
    said = dict.fromkeys(failures, _since(Streak()))
    for name, test in tests.items():
        rows, states = window.results(test)
        flaky = flakiness(window, [*rows, len(window.rows)], states + failures[name], common)
        if flaky:
            said[name] = f"flaky: it failed in {flaky.failures} of its last {flaky.runs} runs"
        else:
            said[name] = _since(found[test], night.XFAILED in window.column(test).decode())
    return said


def _since(streak: Streak, was_expected: bool = False) -> str:
    plain = streak_of(streak)
    if streak.first_bad:
        return since_words(plain)
    if not (good := plain["last_good"]):
        return (
            f"new: it has {'only failed as expected' if was_expected else 'had no result'} before"
        )
    return f"new: it last passed at {'commit ' if good['commit'] else ''}{run_words(good)}"
