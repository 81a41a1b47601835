"""Formats an answer as lines for a terminal."""

from collections.abc import Callable, Iterator

from rocmtest.history.nights.questions import Answer
from rocmtest.history.nights.wording import findings, moment_of, remarks, run_words, seconds_words
from rocmtest.history.records import SHORT_COMMIT
from rocmtest.tables import aligned, one_line

Columns = dict[str, Callable[[Answer], object]]
_LONGEST_MESSAGE = 100
_TEST: Columns = {"test": lambda e: e["name"], "arch": lambda e: e["arch"], "os": lambda e: e["os"]}
_MESSAGE: Columns = {"message": lambda e: _cut(e["message"])}
_COLUMNS: dict[str, Columns] = {
    "failing": {
        **_TEST,
        "runs": lambda e: e["runs"],
        "last good": lambda e: run_words(e["last_good"]),
        "first bad": lambda e: run_words(e["first_bad"]),
        **_MESSAGE,
    },
    "flaky": {
        **_TEST,
        "failed": lambda e: f"{e['failures']} of {e['runs']}",
        "last failure": lambda e: run_words(e["last_failure"]),
        "evidence": lambda e: e["evidence"],
    },
    "slower": {
        **_TEST,
        "before": lambda e: seconds_words(e["before"]),
        "now": lambda e: seconds_words(e["now"]),
        "ratio": lambda e: e["ratio"],
        "kind": lambda e: e["kind"],
        "since": lambda e: run_words(e["since"]),
    },
    "show": {
        "run": lambda e: e["id"],
        "run started": moment_of,
        "commit": lambda e: e["commit"][:SHORT_COMMIT],
        "outcome": lambda e: e["outcome"],
        "duration": lambda e: seconds_words(e["seconds"]),
        **_MESSAGE,
    },
}


def lines_of(question: str, answer: Answer) -> Iterator[str]:
    tests = answer["tests"]
    if question == "show":
        for entry in tests:
            yield one_line(f"{entry['name']} on {entry['arch']}/{entry['os']}: {entry['standing']}")
            yield from map(one_line, findings(entry))
            yield from (f"  {line}" for line in _table(_COLUMNS["show"], entry["results"]))
    elif question == "matrix" and tests:
        rows = [[e["name"], *(word or "-" for word in e["outcomes"].values())] for e in tests]
        yield from aligned([["test", *tests[0]["outcomes"]], *rows])
    elif tests:
        yield from _table(_COLUMNS[question], tests)
    yield from map(one_line, remarks(question, answer))


def _table(columns: Columns, entries: list[Answer]) -> list[str]:
    return aligned([list(columns), *([str(cell(e)) for cell in columns.values()] for e in entries)])


def _cut(message: str) -> str:
    return message if len(message) <= _LONGEST_MESSAGE else f"{message[:_LONGEST_MESSAGE]} ..."
