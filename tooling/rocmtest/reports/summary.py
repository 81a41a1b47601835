"""What is worth saying about a run beyond its failures, for the terminal and the HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from rocmtest.model import NEVER_STARTED, NOTHING_CHECKED, Check, Outcome, Result, Run, naming

#: Starts a remark's line that belongs under the one before it.
MEMBER = " " * 8
_NEAR_TIMEOUT = 0.8
_MOST_SHOWN = 10
_WORDS = {outcome: outcome.value for outcome in Outcome}  # quicker than `value`, for each test


def totals(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(map(word_for, results))
    words = (*_WORDS.values(), "xpassed")
    return {word: counts[word] for word in words if counts[word]}


def word_for(result: Result) -> str:
    """Its outcome as pytest's last line counts it."""
    return "xpassed" if result.xpassed else _WORDS[result.outcome]


def start_time(run: Run) -> str:
    return datetime.fromtimestamp(run.started).astimezone().strftime("%Y-%m-%d %H:%M %Z")


def reasons(run: Run) -> list[str]:
    """Why it does not pass, or ended early, apart from its failed tests."""
    found = [run.stopped_by, *(f for f in run.faults if not run.stopped_by.startswith(f))]
    if run.exit_status and not (run.results or run.not_started or any(found)):
        others = run.shard and run.selected
        found.append("this shard was dealt no test" if others else "no test was selected")
    elif run.exit_status and run.results and not run.not_started:
        is_all_skips = all(result.outcome is Outcome.SKIPPED for result in run.results)
        found += [NOTHING_CHECKED] if is_all_skips else []
    return list(dict.fromkeys(filter(None, found)))


def remarks(results: Sequence[Result], *, whole: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Titled lists, leaving out the empty ones. Unless `whole`, long ones are cut short."""
    excused = [result for result in results if result.is_excused]
    ran = [result for result in results if result.outcome is not Outcome.SKIPPED]
    lists = {
        "Skipped tests, by cause": _by_cause(((r, r) for r in results if not r.is_excused), whole),
        f"Excused as known failures ({len(excused)})": _by_excuse(excused, whole),
        "Quarantined, and passed": _by_excuse(
            (r for r in ran if r.excuse and r.outcome is Outcome.PASSED), whole
        ),
        "Expected to fail, and passed": _by_excuse((r for r in ran if r.xpassed), whole),
        "Skipped checks in tests that ran, by cause": _by_cause(
            ((r, c) for r in ran for c in r.checks), whole
        ),
        "Passed as in CTest, but doubtful (--strict-ctest fails these)": [
            f"{r.id}: {r.doubt}" for r in ran if r.doubt
        ],
        "CTest settings that were not applied": _unsupported(ran),
        "Flaky: passed on a rerun": [f"{r.id}: {r.attempts[0].message}" for r in ran if r.flaky],
        "Within 20% of their timeout": [
            f"{r.id}: {r.timeout_share:.0%}" for r in ran if r.timeout_share >= _NEAR_TIMEOUT
        ],
    }
    return ((title, lines) for title, lines in lists.items() if lines)


def origin_facts(run: Run) -> dict[str, str]:
    titles = ("Commit", "Branch", "CI run", "Build")
    return {t: value for t, value in zip(titles, vars(run.origin).values(), strict=True) if value}


def closing_lines(run: Run, page: Path | None) -> Iterator[str]:
    """For a run that pytest does not report on: a merged one, or one that died."""
    for result in run.results:
        if result.outcome.is_bad and result.message != NEVER_STARTED:  # a fault names those
            yield f"{result.outcome.name} {result.id} - {result.message}"
            if result.repeat:
                yield f"  repeat with: {result.repeat}"
    for title, lines in remarks(run.results):
        yield "\n  ".join([f"{title}:", *lines])
    yield from run.warnings
    yield from naming(f"{len(run.not_started)} tests never started", run.not_started)
    if not any(result.tested_gpu for result in run.results):
        yield "No GPU was tested"
    if page:
        yield f"Report: {page}"
    for fault in run.faults:
        yield f"This run does not pass: {fault}"
    counts = totals(run.results) | ({"deselected": run.deselected} if run.deselected else {})
    yield ", ".join(f"{count} {word}" for word, count in counts.items()) or "no tests"


def _by_cause(records: Iterable[tuple[Result, Result | Check]], whole: bool) -> list[str]:
    """Each record comes after its test."""
    tests = defaultdict(list)
    for result, record in records:
        if record.outcome is Outcome.SKIPPED:
            check = f": {record.name}" if isinstance(record, Check) else ""
            tests[record.message].append(result.id + check)
    lines = []
    for cause, each in sorted(tests.items(), key=lambda pair: -len(pair[1])):
        lines += [f"{len(each):4}  {cause}", *(MEMBER + test for test in (each if whole else ()))]
    return lines


def _by_excuse(results: Iterable[Result], whole: bool) -> list[str]:
    tests = defaultdict(list)
    for r in results:
        title = f"{r.excuse.kind}: {r.excuse.reason} ({r.excuse.entry})" if r.excuse else ""
        cause = f" - {r.message}" if r.outcome is Outcome.QUARANTINED else ""
        tests[title or f"xfail: {r.message or 'no reason given'}"].append(r.id + cause)
    lines = []
    for title, each in tests.items():
        shown = each if whole else each[:_MOST_SHOWN]
        more = [f"and {len(each) - len(shown)} more"] if len(shown) < len(each) else []
        lines += [f"{len(each):4}  {title}", *(MEMBER + line for line in (*shown, *more))]
    return lines


def _unsupported(results: Iterable[Result]) -> list[str]:
    tests = defaultdict(list)
    for result in results:
        for name in result.unsupported:
            tests[name].append(result.id)
    return [
        f"{name}: {ids[0]}" + (f" and {len(ids) - 1} more" if len(ids) > 1 else "")
        for name, ids in tests.items()
    ]
