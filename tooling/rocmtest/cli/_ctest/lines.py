"""CTest's lines for each test and at the end of a run, which scripts search for."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rocmtest.cli._ctest.job import Job
from rocmtest.cli._ctest.records import DISABLED, NOT_RUN, PASSED, SKIPPED, Record
from rocmtest.run.screen import Line, Style

_ENDINGS = {
    PASSED: "   Passed  ",
    "Failed": "***Failed  ",
    "Timeout": "***Timeout ",
    SKIPPED: "***Skipped ",
    NOT_RUN: "***Not Run ",
    DISABLED: "***Not Run (Disabled) ",
    "SEGFAULT": "***Exception: SegFault",
    **{word.upper(): f"***Exception: {word}" for word in ("Illegal", "Interrupt", "Numerical")},
}
_LABELS_COLUMN = 50


class Columns:
    """Lays out the two lines that each test gets."""

    def __init__(self, tests: Sequence[tuple[int, str]], least_width: int) -> None:
        """`tests` has the number and the name of each test."""
        self._total = str(len(tests))
        self._digits = len(str(max((number for number, _ in tests), default=0)))
        self._width = max([least_width, *(len(name) for _, name in tests)]) + 4

    def start(self, number: int, name: str) -> str:
        return f"{'Start ':>{2 * len(self._total) + 8}}{number:>{self._digits}}: {name}"

    def end(self, record: Record, done: int | None) -> str:
        """Returns a test's last line. `done` counts the ended tests, or is None before a rerun."""
        count = f"{'' if done is None else f'{done}/{self._total}':>{2 * len(self._total) + 1}}"
        number, name = f"#{record.number}:", f"{record.name} ".ljust(self._width, ".")
        ending = _ENDINGS.get(record.status, f"{record.status}***Exception: ")
        return f"{count} Test {number:>{self._digits + 2}} {name}{ending}{record.seconds:6.2f} sec"


def closing_lines(records: Sequence[Record], seconds: float, job: Job) -> Iterator[Line]:
    failed = [record for record in records if record.has_failed]
    if total := sum(record.status != DISABLED for record in records):
        percent = min(int(100 * (total - len(failed)) / total + 0.5), 99 if failed else 100)
        yield Line(
            f"\n{percent}% tests passed, {len(failed)} tests failed out of {total}",
            Style.BAD if failed else Style.GOOD,
        )
    for title, is_subproject in (("Subproject", True), ("Label", False)):
        if f"--no-{title.lower()}-summary" not in job.flags:
            yield from map(Line, _time_summary(title, records, job.subprojects, is_subproject))
    yield Line(f"\nTotal Test time (real) = {seconds:6.2f} sec")
    if idle := [record for record in records if record.status in (SKIPPED, DISABLED)]:
        yield Line("\nThe following tests did not run:")
        yield from (Line(f"\t{each.number:3} - {each.name} ({each.status})") for each in idle)
    if failed:
        yield Line("\nThe following tests FAILED:")
    for record in failed:
        text = f"{record.name} ({record.status})"
        text = f"{text:{_LABELS_COLUMN - 1}} {' '.join(record.labels)}" if record.labels else text
        yield Line(f"\t{record.number:3} - {text}", Style.BAD)


def _time_summary(
    title: str, records: Sequence[Record], subprojects: set[str], is_subproject: bool
) -> Iterator[str]:
    times = defaultdict(list)
    for record in records:
        for label in (each for each in record.labels if (each in subprojects) == is_subproject):
            times[label].append(record.seconds * record.processors)
    if times:
        yield f"\n{title} Time Summary:"
    width = max(map(len, times), default=0) + 3
    for label, each in sorted(times.items()):
        count = f"{len(each)} test{'s' if len(each) > 1 else ''}"
        yield f"{label:{width}} = {sum(each):6.2f} sec*proc ({count})"
