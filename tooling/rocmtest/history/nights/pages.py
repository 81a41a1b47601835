"""The server's pages of tests. Their links are relative, so that they work behind a proxy."""

from pathlib import Path
from urllib.parse import urlencode

from flask import Flask, abort, redirect, render_template, request
from werkzeug.wrappers import Response

from rocmtest.config.fields import Field
from rocmtest.history.nights import night, wording
from rocmtest.history.nights.questions import MOST_RESULTS, Answer, NoAnswer, ask, result_of
from rocmtest.history.nights.routes import scope_asked
from rocmtest.history.nights.store import Store, open_store
from rocmtest.reports.trend_chart import Dot, Plot, plot_of

_TITLES = {
    "failing": "Failing tests",
    "flaky": "Flaky tests",
    "slower": "Slower tests",
    "matrix": "Where tests differ",
}
_ROWS_ON_A_PAGE = 200
_LARGEST_NUMBER = 10**9


def add_test_pages(app: Flask, folder: Path) -> None:
    @app.get("/tests")
    def tests() -> Response:
        return redirect("tests/failing")

    @app.get("/tests/")
    def tests_folder() -> Response:
        return redirect("failing")

    @app.get(f"/tests/<any({', '.join(_TITLES)}):question>")
    def list_of_tests(question: str) -> str:
        scope, wanted, page = scope_asked(), request.args.get("q", "").strip(), _number("page") or 1
        with open_store(folder) as store:
            answer, places = _answer(store, question), store.places()
        tests = [each for each in answer["tests"] if wanted.lower() in each["name"].lower()]
        end = page * _ROWS_ON_A_PAGE
        return _render(
            "tests.html",
            question=question,
            scope=scope,
            places=places,
            answer=answer,
            wanted=wanted,
            count=len(tests),
            tests=tests[end - _ROWS_ON_A_PAGE : end],
            page=page,
            more=end < len(tests),
        )

    @app.get("/tests/test")
    def one_test() -> str:
        """Shows the test that `name` names. With `run`, that run's result comes first."""
        scope = scope_asked()
        if not scope.name:
            abort(404, "name the test, as in tests/test?name=NAME")
        with open_store(folder) as store:
            answer = _answer(store, "show")
            chosen = _result(store, answer["name"], run) if (run := _number("run")) else None
        return _render(
            "test.html",
            scope=scope,
            answer=answer,
            chosen=chosen,
            charts=[_chart(entry["results"]) for entry in answer["tests"]],
            older=min(scope.last * 10, MOST_RESULTS),
        )


def _render(template: str, **values: object) -> str:
    shared = {"titles": _TITLES, "words": wording, "link": _link, "colour": _colour}
    return render_template(template, **shared, **values)


def _answer(store: Store, question: str) -> Answer:
    try:
        return ask(store, question, scope_asked())
    except NoAnswer as error:
        abort(404, str(error))


def _number(name: str) -> int:
    """Reads a number from the query, or returns zero if it is absent."""
    field = Field(request.args.to_dict(), "the query")[name]
    return field.whole(low=1, high=_LARGEST_NUMBER) if field else 0


def _link(page_name: str, **query: object) -> str:
    """Makes a link that keeps the branch which is being viewed."""
    given = {"branch": request.args.get("branch"), **query}
    return f"{page_name}?{urlencode({k: v for k, v in given.items() if v})}".rstrip("?")


def _result(store: Store, name: str, run: int) -> Answer:
    test, found = store.number(name), store.row(run)
    if test is None or not found or store.states(run)[test : test + 1].decode() not in night.WORDS:
        abort(404, f"run {run} has no result of {name}")
    return {**result_of(store, found[1], test), "place": found[0]}


def _colour(word: str | None) -> str:
    """Returns the CSS class for an outcome, or for a test's current status."""
    if word in ("passed", None, "no longer run"):
        return word if word == "passed" else "dim"
    return "failed" if word.startswith(("fail", "error")) else "skipped"


def _chart(results: list[Answer]) -> Plot | None:
    """Charts a test's durations. Only those of passes can be compared."""
    dots = []
    for result in reversed(results):
        outcome, time = result["outcome"], wording.seconds_words(result["seconds"])
        note = f"{wording.run_words(result)}: {', '.join(filter(None, [outcome, time]))}"
        seconds = result["seconds"] if outcome.startswith("passed") else None
        dots.append(Dot(seconds, note, _colour(outcome)))
    return plot_of(dots) if any(dot.score for dot in dots) else None
