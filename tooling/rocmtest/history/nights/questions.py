"""Answers questions about the history as plain data, for `--json`, the server and tables."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from fnmatch import fnmatchcase
from typing import Any

from rocmtest.config.conditions import arch_fits
from rocmtest.errors import RocmtestError
from rocmtest.history.nights import night
from rocmtest.history.nights.failing import Streak, streaks
from rocmtest.history.nights.flaky import Flakiness, flaky_tests
from rocmtest.history.nights.from_run import name_of
from rocmtest.history.nights.night import Place
from rocmtest.history.nights.slower import Slowdown, slower_tests
from rocmtest.history.nights.store import Row, Store
from rocmtest.history.nights.window import ENDED, LAST, Window

Answer = dict[str, Any]
FORMAT = 1
MOST_RESULTS = 1000
_MOST_NAMED = 10


class NoAnswer(RocmtestError):
    """The history does not have what a question names."""


@dataclass(frozen=True)
class Scope:
    """Selects the runs that a question is about. An empty field selects all."""

    arch: str = ""
    os: str = ""
    #: A branch whose runs were set aside.
    branch: str = ""
    last: int = LAST
    #: The test that `show` is about.
    name: str = ""


def ask(store: Store, question: str, scope: Scope) -> Answer:
    branch = scope.branch if scope.branch in store.branches_aside() else ""
    if scope.branch and not branch and not store.counts_branch(scope.branch):
        raise NoAnswer(f"the history has no run of the branch {scope.branch}")
    known = sorted(store.places(branch))
    places = [place for place in known if _fits(place, scope)]
    if known and not places:
        wanted = " and ".join(filter(None, [scope.arch, scope.os]))
        raise NoAnswer(f"the history has no run on {wanted}; it has {', '.join(map(str, known))}")
    windows = [Window(store, place, branch, scope.last) for place in places]
    about = [{**w.place._asdict(), "latest": run_of(w.rows[-1])} for w in windows]
    found = QUESTIONS[question](store, windows, scope)
    return {"format": FORMAT, "places": about, "branches_aside": store.branches_aside(), **found}


def _fits(place: Place, scope: Scope) -> bool:
    is_on_arch = not scope.arch or arch_fits(scope.arch, place.arch)
    return is_on_arch and scope.os.lower() in ("", place.os)


def run_of(row: Row) -> Answer:
    started = datetime.fromtimestamp(row.started, timezone.utc).isoformat(timespec="seconds")
    return {"run": row.id, "started": started, **vars(row.origin)}


def streak_of(streak: Streak) -> Answer:
    ends = {"last_good": streak.last_good, "first_bad": streak.first_bad}
    return {"runs": streak.runs, **{end: row and run_of(row) for end, row in ends.items()}}


def _entry(window: Window, test: int | None, **facts: Any) -> Answer:
    name = None if test is None else window.store.name(test)
    return {"name": name, **window.place._asdict(), **facts}


def _latest(window: Window, test: int) -> tuple[int, str]:
    """Returns the row and the state of a test's last result. The row is -1 if it has none."""
    column = window.column(test)
    at = column.translate(ENDED).rfind(1)
    return at, chr(column[at]) if at >= 0 else ""


def _failing(store: Store, windows: list[Window], scope: Scope) -> Answer:
    found, left_out = [], {"flaky": 0, "no_longer_run": 0}
    for window in windows:
        flaky, broken = flaky_tests(window), {}
        for test in window.tests_with(night.BAD):
            at, state = _latest(window, test)
            if state in night.BAD and window.is_gone(test):
                left_out["no_longer_run"] += 1
            elif state in night.BAD and test in flaky:
                left_out["flaky"] += 1
            elif state in night.BAD:
                broken[test] = at
        for test, streak in streaks(window, broken).items():
            found.append(_failure(window, test, broken[test], streak))
    found.sort(key=lambda entry: entry["name"])
    found.sort(key=lambda entry: entry["first_bad"]["started"], reverse=True)
    return {"tests": found, "left_out": left_out}


def _failure(window: Window, test: int, at: int, streak: Streak) -> Answer:
    last = {"last_failure": run_of(window.rows[at]), "message": window.message(test, at)}
    return _entry(window, test, **streak_of(streak), **last)


def _flaky(store: Store, windows: list[Window], scope: Scope) -> Answer:
    found = [
        _flake(window, test, each)
        for window in windows
        for test, each in flaky_tests(window).items()
        if not window.is_gone(test)
    ]
    return {"tests": sorted(found, key=lambda e: (-e["failures"] / e["runs"], e["name"]))}


def _flake(window: Window, test: int, found: Flakiness) -> Answer:
    counts = {"failures": found.failures, "runs": found.runs, "evidence": found.evidence}
    last = run_of(window.rows[found.last])
    message = window.message(test, found.last)
    return _entry(window, test, **counts, last_failure=last, message=message)


def _slower(store: Store, windows: list[Window], scope: Scope) -> Answer:
    found = [
        _slowdown(window, test, each)
        for window in windows
        for test, each in slower_tests(window)
        if test is None or not window.is_gone(test)
    ]
    found.sort(key=lambda entry: (entry["name"] is not None, entry["before"] - entry["now"]))
    common = [entry for entry in found if entry["name"] is None]
    wanted = ("arch", "os", "ratio", "kind", "since")
    return {
        "tests": found[len(common) :],
        "most_tests": [{key: entry[key] for key in wanted} for entry in common],
    }


def _slowdown(window: Window, test: int | None, found: Slowdown) -> Answer:
    times = {"before": round(found.before, 4), "now": round(found.now, 4)}
    how = {
        "ratio": round(found.now / found.before, 2),
        "kind": "step" if found.is_step else "drift",
    }
    return _entry(window, test, **times, **how, since=run_of(window.rows[found.since]))


def _matrix(store: Store, windows: list[Window], scope: Scope) -> Answer:
    # A test that has always passed everywhere cannot differ between places.
    unusual = "".join(night.WORDS).replace(night.PASSED, "")
    tests = {test for window in windows for test in window.tests_with(unusual)}
    flaky = [flaky_tests(window) for window in windows] if windows[1:] else []
    found: list[Answer] = []
    for test in tests if flaky else ():
        cells = {
            str(w.place): _standing(w, test, own) for w, own in zip(windows, flaky, strict=True)
        }
        if len(set(cells.values()) - {None}) > 1:
            found.append({"name": store.name(test), "outcomes": cells})
    found.sort(key=lambda entry: ("failing" not in entry["outcomes"].values(), entry["name"]))
    return {"tests": found}


def _standing(window: Window, test: int, flaky: dict[int, Flakiness]) -> str | None:
    """Returns the test's current status, or None if it does not run in this place."""
    _, state = _latest(window, test)
    if not state or window.is_gone(test):
        return None
    if test in flaky:
        return "flaky"
    return "failing" if state in night.BAD else night.WORDS[state].split()[0]


def _show(store: Store, windows: list[Window], scope: Scope) -> Answer:
    test = find(store, scope.name)
    found = []
    for window in windows:
        if results := [result_of(store, row, test) for row in _rows_with(window, test)]:
            flaky, (at, _) = flaky_tests(window), _latest(window, test)
            standing = _standing(window, test, flaky) or "no longer run"
            more: Answer = dict.fromkeys(["failing", "flaky", "slower"])
            if standing == "failing":
                more["failing"] = _failure(window, test, at, streaks(window, [test])[test])
            if standing == "flaky":
                more["flaky"] = _flake(window, test, flaky[test])
            if slowdown := dict(slower_tests(window, [test])).get(test):
                more["slower"] = _slowdown(window, test, slowdown)
            found.append(_entry(window, test, standing=standing, **more, results=results))
    return {"name": store.name(test), "tests": found}


def _rows_with(window: Window, test: int) -> Iterator[Row]:
    """Yields the runs that have the test, newest first. It may have been removed long ago."""
    left = window.last
    for row in window.store.rows(window.place, window.branch):
        if left and window.store.states(row.id)[test : test + 1].translate(ENDED) == b"\1":
            left -= 1
            yield row


def result_of(store: Store, row: Row, test: int) -> Answer:
    state = chr(store.states(row.id)[test])
    message = "" if state == night.PASSED else store.messages(row.id).get(test, "")
    seconds = round(store.seconds(row.id)[test], 4) or None
    own = {"outcome": night.WORDS[state], "seconds": seconds, "message": message}
    return {**run_of(row), "id": store.ids.get(row.id, ""), **own}


def find(store: Store, wanted: str) -> int:
    """Finds a test by its name or id, or else by a glob or a substring that only it matches."""
    name = name_of(wanted)
    if (test := store.number(name)) is not None:
        return test
    fitting = [each for each in store.numbers if name in each or fnmatchcase(each, name)]
    if not fitting:
        raise NoAnswer(f"the history has no test named {name}")
    if fitting[1:]:
        some = "".join(f"\n  {each}" for each in sorted(fitting)[:_MOST_NAMED])
        raise NoAnswer(f"{len(fitting)} tests match {name}; name one, such as{some}")
    return store.numbers[fitting[0]]


QUESTIONS: dict[str, Callable[[Store, list[Window], Scope], Answer]] = {
    "failing": _failing,
    "flaky": _flaky,
    "slower": _slower,
    "matrix": _matrix,
    "show": _show,
}
