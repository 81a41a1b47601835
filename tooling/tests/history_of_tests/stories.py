"""Histories without the wait, for the selftests and for tooling/perf."""

from rocmtest.history.nights.adding import add
from rocmtest.history.nights.night import BAD, Night, Place
from rocmtest.history.nights.questions import Scope, ask
from rocmtest.history.nights.store import open_store
from rocmtest.model import Attempt, Origin, Outcome, Result, Run
from rocmtest.reports.run_file import write_run

GFX942, GFX90A = Place("gfx942", "linux"), Place("gfx90a", "linux")
#: The first night is 2027-01-01.
FIRST, DAY = 1_798_761_600, 86_400


def night(number, states, seconds=None, place=GFX942, commit=None, **more):
    """`states` and `seconds` are by name. A test whose state is a space is left out."""
    states = {name: state for name, state in states.items() if state != " "}
    return Night(
        more.pop("key", f"{place} {number}"),
        "",
        place,
        FIRST + number * DAY,
        Origin(f"c{number}" if commit is None else commit, more.pop("branch", "main")),
        list(states),
        "".join(states.values()),
        [(seconds or {}).get(name, 0.01) for name in states],
        {name: f"wrong on night {number}" for name, state in states.items() if state in BAD},
        **more,
    )


def tell(folder, stories, **more):
    """Each test's story is a letter for each night, or the seconds of a pass for each night."""
    with open_store(folder, write=True) as store:
        for number, today in enumerate(zip(*stories.values(), strict=True)):
            told = dict(zip(stories, today, strict=True))
            states = {name: s if isinstance(s, str) else "p" for name, s in told.items()}
            seconds = {name: s for name, s in told.items() if not isinstance(s, str)}
            add(store, night(number, states, seconds, **more))


def answer(folder, question, **scope):
    with open_store(folder) as store:
        return ask(store, question, Scope(**scope))


def listed(folder, question, **scope):
    """The tests of an answer, by their names."""
    return {test["name"]: test for test in answer(folder, question, **scope)["tests"]}


def run_of(number, outcomes, gpus="2 x amd gfx942 (AMD Instinct MI300X)", branch="main", **more):
    """A night as a run of ours. `outcomes` are by the names of CTest tests."""
    started = FIRST + number * DAY
    results = tuple(
        Result(f"test_ctest.py::{name}", Outcome(word), attempts=(Attempt(started, 0.5, "n", "w"),))
        for name, word in outcomes.items()
    )
    origin = more.pop("origin", Origin(f"c{number}", branch))
    system = {"Machine": "node, Linux 6.8", "GPUs": gpus}
    return Run(started, 9.0, system, results, 0, origin=origin, **more)


def saved(folder, run):
    write_run(folder / "results.json", run)
    return folder
