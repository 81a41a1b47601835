"""Summarises a run for the terminal and the HTML page."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timezone
from pathlib import Path

from rocmtest.model import (
    NOTHING_CHECKED,
    Check,
    ExitStatus,
    Outcome,
    Result,
    Run,
    naming,
    own_name,
)
from rocmtest.model.unfinished import was_lost
from rocmtest.reports.causes import by_cause
from rocmtest.reports.lists import shortened
from rocmtest.reports.pasts import lines_on_pasts

#: A line of a remark starts with this if it belongs under the previous line.
MEMBER = " " * 8
CAUSES = "Failures, by cause:"
_NEAR_TIMEOUT = 0.8
_MOST_SHOWN = 10
_WORDS = {outcome: outcome.value for outcome in Outcome}  # This is quicker than `value`.


def totals(results: Iterable[Result]) -> dict[str, int]:
    counts = Counter(map(word_for, results))
    words = (*_WORDS.values(), "xpassed")
    return {word: counts[word] for word in words if counts[word]}


def word_for(result: Result) -> str:
    """Returns the outcome as pytest's last line counts it."""
    return "xpassed" if result.xpassed else _WORDS[result.outcome]


def violent_end(result: Result) -> str:
    """Describes a crash or a hang, which the reason for a known failure would otherwise hide."""
    if result.timed_out:
        return "it timed out"
    return f"it ended with {result.signal}" if result.signal else ""


def counted(count: int, word: str) -> str:
    """Writes a count as pytest's last line does, such as `2 errors` or `2 passed`."""
    return f"{count} {word}{'s' if word in ('error', 'test') and count != 1 else ''}"


def start_time(run: Run) -> str:
    return local_start(run).strftime("%Y-%m-%d %H:%M %Z")


def local_start(run: Run) -> datetime:
    """Converts through UTC, because Windows otherwise refuses the first day of 1970."""
    return datetime.fromtimestamp(run.started, timezone.utc).astimezone()


def reasons(run: Run) -> list[str]:
    """Puts into words why the run does not pass or ended early, apart from its failed tests."""
    # What stopped the run may repeat a fault, with more detail.
    found = [run.stopped_by, *(f for f in run.faults if not run.stopped_by.startswith(f))]
    if run.exit_status == ExitStatus.NOTHING_RAN:
        found.append(NOTHING_CHECKED if run.results else _why_empty(run))
    return list(dict.fromkeys(filter(None, found)))


def _why_empty(run: Run) -> str:
    is_spare_shard = run.shard and run.selected
    return "no test was assigned to this shard" if is_spare_shard else "no test was selected"


def remarks(results: Sequence[Result], *, whole: bool = False) -> Iterator[tuple[str, list[str]]]:
    """Yields the summary's lists with their titles. Long lists are cut short unless `whole`."""
    results = list(filter(_is_remarkable, results))
    excused = [result for result in results if result.is_excused]
    ran = [result for result in results if result.outcome is not Outcome.SKIPPED]
    lists = {
        "Failures, by their history": lines_on_pasts(
            results, MEMBER, None if whole else _MOST_SHOWN
        ),
        "Failure rates": _rates(results, whole),
        "Logged by the GPU's driver": [
            f"{own_name(r.id)}: {line}"
            for r in results
            if r.kernel_log
            for line in r.kernel_log.split("\n")
        ][: None if whole else 3 * _MOST_SHOWN],
        "Skipped tests, by cause": _by_cause(((r, r) for r in results if not r.is_excused), whole),
        f"Excused as known failures ({len(excused)})": _by_excuse(excused, whole),
        "Quarantined, and passed": _by_excuse(
            (r for r in ran if r.excuse and r.outcome is Outcome.PASSED), whole
        ),
        "Expected to fail, and passed": _by_excuse((r for r in ran if r.xpassed), whole),
        "Skipped checks in tests that ran, by cause": _by_cause(
            ((r, c) for r in ran for c in r.checks), whole
        ),
        "Passed, but doubtful (--strict-ctest fails such CTest tests)": _doubts(ran, whole),
        "CTest settings that were not applied": _unsupported(ran),
        "Flaky: passed on a rerun": [
            f"{own_name(r.id)}: {r.attempts[0].message}" for r in ran if r.flaky
        ],
        "Within 20% of their timeout": [
            f"{own_name(r.id)}: {r.timeout_share:.0%}"
            for r in ran
            if r.timeout_share >= _NEAR_TIMEOUT
        ],
    }
    return ((title, lines) for title, lines in lists.items() if lines)


def _is_remarkable(result: Result) -> bool:
    """Filters out the plain passes once, so that each list need not go through them."""
    if result.outcome is not Outcome.PASSED or len(result.attempts) > 1:
        return True
    has_notes = result.checks or result.doubt or result.unsupported or result.kernel_log
    is_marked = result.excuse or result.xpassed or result.runs
    return bool(has_notes or is_marked) or result.timeout_share >= _NEAR_TIMEOUT


def origin_facts(run: Run) -> dict[str, str]:
    titles = ("Commit", "Branch", "CI run", "Build")
    return {t: value for t, value in zip(titles, vars(run.origin).values(), strict=True) if value}


def closing_lines(run: Run, page: Path | None) -> Iterator[str]:
    """Yields the console's summary of a merged run, or of a run that died."""
    for result in run.results:
        if result.outcome.is_bad and not was_lost(result):  # A fault names the lost tests.
            yield f"{result.outcome.name} {own_name(result.id)} - {result.message}"
            if result.repeat:
                yield f"  repeat with: {result.repeat}"
    yield from findings(run.results)
    yield from run.warnings
    yield from unfinished(run.results, run.not_started)
    yield gpu_use(run.results)
    yield from unused_gpus(run.devices, run.results)
    if page:
        yield f"Report: {page}"
    for fault in run.faults:
        yield f"This run does not pass: {fault}"
    counts = totals(run.results) | ({"deselected": run.deselected} if run.deselected else {})
    yield ", ".join(counted(count, word) for word, count in counts.items()) or "no tests"


def findings(results: Sequence[Result], *, every_cause: bool = False) -> Iterator[str]:
    """Yields the remarks and then the failures by cause, with one text for each list."""
    for title, lines in remarks(results):
        yield "\n  ".join([f"{title}:", *lines])
    if causes := _causes(results, every_cause):
        yield "\n  ".join([CAUSES, *causes])


def unfinished(results: Iterable[Result], not_started: Sequence[str]) -> Iterator[str]:
    cut_short = [result.id for result in results if result.was_interrupted]
    for what, tests in (("did not finish", cut_short), ("never started", not_started)):
        yield from naming(f"{counted(len(tests), 'test')} {what}", list(map(own_name, tests)))


def gpu_use(results: Sequence[Result]) -> str:
    count = sum(result.tested_gpu for result in results)
    kind = "an emulated" if any(result.emulated for result in results) else "a"
    return f"{counted(count, 'test')} held {kind} GPU" if count else "No GPU was tested"


def unused_gpus(devices: Sequence[Sequence[str]], results: Iterable[Result]) -> list[str]:
    """Returns a line for each host that has unused GPUs. `devices` is as in `Run.devices`."""
    ran = (result for result in results if result.outcome is not Outcome.SKIPPED)
    attempts = (attempt for result in ran for attempt in result.attempts) if devices else ()
    used = {(attempt.host, label) for attempt in attempts for label in attempt.devices}
    unused, has_one_host = defaultdict(list), len({host for host, _ in devices}) == 1
    for host, label in devices:
        if (host, label) not in used:
            unused["" if has_one_host else f" of {host}"].append(label)
    return [f"No test held GPU {', '.join(labels)}{where}" for where, labels in unused.items()]


def _causes(results: Sequence[Result], always: bool) -> list[str]:
    """Lists the failures by cause. Unless `always`, it does so only if some share a cause."""
    groups = by_cause(results)
    if not groups or (len(groups[0]) == 1 and not always):
        return []
    shown, lines = groups[: 2 * _MOST_SHOWN], []
    for group in shown:
        lines.append(f"{len(group):4}  {group[0].message}")
        lines += naming(f"{MEMBER}in", [own_name(result.id) for result in group], 3)
    return [*lines, f"and {more} more causes"] if (more := len(groups) - len(shown)) else lines


def _rates(results: Iterable[Result], whole: bool) -> list[str]:
    repeated = sorted((r for r in results if r.runs), key=lambda r: -r.failures / r.runs)
    shown = [r for r in repeated if r.failures or whole or len(repeated) <= _MOST_SHOWN]
    lines = [
        f"{r.failures / r.runs:6.1%}  {r.failures} of {r.runs}  {own_name(r.id)}" for r in shown
    ]
    if others := repeated[len(shown) :]:
        lines.append(f"{0:6.1%}  0 of at least {min(r.runs for r in others)}  {len(others)} tests")
    return lines


def _by_cause(records: Iterable[tuple[Result, Result | Check]], whole: bool) -> list[str]:
    """Counts skips by cause.

    Each pair has a test, and then the test itself or one of its checks.
    """
    tests = defaultdict(list)
    for result, record in records:
        if record.outcome is Outcome.SKIPPED:
            check = f": {record.name}" if isinstance(record, Check) else ""
            tests[record.message].append(own_name(result.id) + check)
    lines = []
    for cause, each in sorted(tests.items(), key=lambda pair: -len(pair[1])):
        lines += [f"{len(each):4}  {cause}", *(MEMBER + test for test in (each if whole else ()))]
    return lines


def _doubts(results: Iterable[Result], whole: bool) -> list[str]:
    lines = [f"{own_name(result.id)}: {result.doubt}" for result in results if result.doubt]
    return shortened(lines, None if whole else 3 * _MOST_SHOWN)


def _by_excuse(results: Iterable[Result], whole: bool) -> list[str]:
    tests = defaultdict(list)
    for r in results:
        title = f"{r.excuse.kind}: {r.excuse.reason} ({r.excuse.entry})" if r.excuse else ""
        cause = r.message if r.outcome is Outcome.QUARANTINED else violent_end(r)
        line = f"{own_name(r.id)} - {cause}" if cause else own_name(r.id)
        tests[title or f"xfail: {r.message or 'no reason given'}"].append(line)
    lines = []
    for title, each in tests.items():
        shown = shortened(each, None if whole else _MOST_SHOWN)
        lines += [f"{len(each):4}  {title}", *(MEMBER + line for line in shown)]
    return lines


def _unsupported(results: Iterable[Result]) -> list[str]:
    tests = defaultdict(list)
    for result in results:
        for name in result.unsupported:
            tests[name].append(own_name(result.id))
    return [line for name, ids in tests.items() for line in naming(name, ids, most=1)]
