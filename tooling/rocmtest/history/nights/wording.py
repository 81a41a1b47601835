"""Puts answers into words for the terminal, the pages and a run's summary."""

from collections.abc import Iterator

from rocmtest.history.nights.questions import Answer
from rocmtest.history.records import SHORT_COMMIT


def moment_of(run: Answer) -> str:
    return f"{run['started'][:16].replace('T', ' ')} UTC"


def run_words(run: Answer | None) -> str:
    """Names a run by its commit and day, or by its time if the commit is unknown."""
    if not run:
        return "none"
    return (
        f"{run['commit'][:SHORT_COMMIT]} ({run['started'][:10]})"
        if run["commit"]
        else moment_of(run)
    )


def seconds_words(seconds: float | None) -> str:
    if seconds is None:
        return ""
    return f"{seconds:.3g} s" if seconds < 100 else f"{seconds:.0f} s"


def since_words(streak: Answer) -> str:
    def named(run: Answer) -> str:
        return f"commit {run_words(run)}" if run["commit"] else run_words(run)

    good = streak["last_good"]
    before = f"it last passed at {named(good)}" if good else "it has never passed"
    return f"has failed since {named(streak['first_bad'])}; {before}"


def findings(entry: Answer) -> Iterator[str]:
    """Yields sentences about one test in one place, from the answer of `show`."""
    if failing := entry["failing"]:
        yield f"It {since_words(failing)}."
    if flaky := entry["flaky"]:
        yield f"It failed in {flaky['failures']} of {flaky['runs']} runs."
        yield f"It counts as flaky because {flaky['evidence']}."
    if slower := entry["slower"]:
        times = f"from {seconds_words(slower['before'])} to {seconds_words(slower['now'])}"
        start = run_words(slower["since"])
        yield f"It has gone {times}, in a {slower['kind']} that began at {start}."


def remarks(question: str, answer: Answer) -> Iterator[str]:
    """Yields the notes that go with an answer's tests, or the reason why it has none."""
    for each in answer.get("most_tests", ()):
        yield (
            f"On {each['arch']}/{each['os']} most tests take {each['ratio']:g} times as long since "
            f"{run_words(each['since'])}. Only tests that slowed down more are listed."
        )
    if not answer["places"]:
        yield "The history has no runs of the baseline branch yet."
        if aside := [branch for branch in answer["branches_aside"] if branch]:
            yield f"It has runs of these other branches: {', '.join(aside)}."
    elif question == "matrix" and len(answer["places"]) == 1:
        yield "There are runs of only one architecture and OS, so there is nothing to compare."
    elif not answer["tests"] and not answer.get("most_tests"):
        yield _NONE[question]
    left_out = answer.get("left_out", {})
    if count := left_out.get("flaky"):
        yield f"Failing tests that are not listed because they are flaky: {count}."
    if count := left_out.get("no_longer_run"):
        yield f"Failed tests that are not listed because they no longer run: {count}."


_NONE = {
    "failing": "No test is broken.",
    "flaky": "No test is flaky.",
    "slower": "No test has become slower.",
    "matrix": "Every test has the same outcome wherever it runs.",
    "show": "It has no result in these runs.",
}
