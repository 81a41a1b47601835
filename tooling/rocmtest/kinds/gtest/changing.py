"""Runs a program whole if it lists different cases at each start, as rocFFT's does."""

import hashlib
import re
from collections.abc import Sequence
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.shared import unwatched
from rocmtest.kinds.gtest.cases import Case, filter_flag, list_cases, listing_flags, run_for_report
from rocmtest.kinds.gtest.filters import both
from rocmtest.kinds.gtest.report import FILTERED_OUT, without_a_report
from rocmtest.kinds.programs import Program, ProgramError, side_by_side
from rocmtest.model import Check, Outcome, Verdict, first_line, naming
from rocmtest.process import Log

#: This matches the name of a suite or a case in a printed list. It omits parameters, which may hold
#: an address.
_NAME = re.compile(r"(?m)^(?:  \S+|\S+\.(?=  #|$))")


class ChangingCases(ProgramError):
    def __init__(self) -> None:
        super().__init__("it lists different cases at each start")


class Listing(NamedTuple):
    cases: list[Case]
    #: How long the program took to start, and to print its list.
    seconds: float


def steady_cases(program: Program, sandbox: Sandbox, *, own_filter: bool) -> Listing:
    """Lists the cases twice, and raises ChangingCases if the lists differ."""
    program.refuse_if_unusable()
    twin, flags = sandbox.twin("again"), [*listing_flags(own_filter=own_filter), "--gtest_output="]
    cases, again = side_by_side(
        lambda: list_cases(program, sandbox, own_filter=own_filter),
        lambda: program.run(twin, flags),
    )
    # The printed list is several times quicker than the XML, but the program may add to it.
    if _digest(sandbox.finished[0].log) != _digest(again.log):
        others = list_cases(program, twin, own_filter=own_filter)
        if {case.name for case in cases} != {case.name for case in others}:
            raise ChangingCases
    return Listing(cases, again.seconds)


def _digest(log: Log) -> bytes:
    digest = hashlib.sha256()
    for block in log.blocks():
        digest.update("".join(_NAME.findall(block)).encode())
    return digest.digest()


class Whole(NamedTuple):
    """The payload of a test that stands for such a program."""

    program: Program
    #: The GoogleTest filters that its cases must all pass.
    filters: Sequence[str | None]
    flags: Sequence[str]


def run_whole(whole: Whole, sandbox: Sandbox) -> Verdict:
    """Runs the whole program. The sandbox's timeout applies to each case."""
    from rocmtest.kinds.gtest.events import PrintedEvents

    if (text := both(*whole.filters)) is None:
        raise ProgramError(
            "the program lists different cases at each start, so it runs whole, and only "
            "one of its filters can select cases; the others may exclude some"
        )
    # A socket's address would get into repeat.sh, so the progress is taken from the output.
    with PrintedEvents(sandbox.next_log, unwatched) as events:
        flags = [filter_flag(text, sandbox), *whole.flags, "--gtest_repeat=1"]
        report, finished = run_for_report(whole.program, sandbox, flags, events.last_progress)
    if report is None:
        running = f"; it was running {events.running}" if events.running else ""
        ending, newline, rest = without_a_report(finished).partition("\n")
        return Verdict(Outcome.FAILED, f"{ending}{running}{newline}{rest}")
    ran = {name: verdict for name, verdict in report.cases.items() if verdict is not FILTERED_OUT}
    failed = {name: verdict for name, verdict in ran.items() if verdict.outcome.is_bad}
    if faults := [*filter(None, [report.fault(finished)]), *naming("failed", list(failed))]:
        checks = (Check(name, v.outcome, first_line(v.reason)) for name, v in failed.items())
        return Verdict(Outcome.FAILED, "\n\n".join(faults), checks=tuple(checks))
    if not ran:
        return Verdict(Outcome.FAILED, "GoogleTest ran no case")
    if all(verdict.outcome is Outcome.SKIPPED for verdict in ran.values()):
        return Verdict(Outcome.SKIPPED, "GoogleTest skipped every case")
    return Verdict(Outcome.PASSED)
