"""Runs several cases of a Catch2 program in one process."""

import functools
import html
import re
from collections.abc import Callable, Mapping, Sequence

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds import hip_skip
from rocmtest.kinds.batching.shared import (
    ListedProgram,
    Printed,
    Trial,
    Watcher,
    unwatched,
)
from rocmtest.kinds.batching.tail import Tail
from rocmtest.kinds.catch2.cases import pattern_of, run_case, seed_flags, without_tags
from rocmtest.kinds.catch2.disabled import may_be_disabled
from rocmtest.kinds.catch2.stream import Stream
from rocmtest.kinds.catch2.versions import ALL_SKIPPED
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, TestSpec, Verdict
from rocmtest.process import CannotStart, Finished
from rocmtest.process.conventions import as_argument, path_argument

#: A longer list of names goes into a file.
_LONGEST_LIST = 2000
_LARGEST_LOG = 1 << 28
#: Version 3 exits with this if a case failed. Version 2 gives the number of failed assertions.
_FAILED = 42
_CASE = re.compile(r'<TestCase name="([^"]*)"[^\n]*\n(.*?)</TestCase>', re.DOTALL)
_MARKUP = re.compile(
    r"</?(?:\?xml|Catch\w*|Group|Randomness|Section|Overall\w+|Std(?:Out|Err)|Expression|Original"
    r"|Expanded|Exception|Failure|Skip|Info|Warning)\b[^\n]*>"
)


class Catch2Program(ListedProgram):
    """The payload of each of its tests is a Case."""

    def together(
        self, tests: Sequence[TestSpec], sandbox: Sandbox, seed: int, watcher: Watcher | None
    ) -> Trial:
        names = {test.payload.listed.name: test.name for test in tests}
        flags = seed_flags(self._program, tests[0].payload.major, seed)
        return run_together(without_tags(self._program), names, flags, sandbox, watcher)

    def alone(self, test: TestSpec, sandbox: Sandbox, seed: int) -> Verdict:
        return run_case(self._program, test.payload, sandbox, seed)


def run_together(
    program: Program,
    test_of: Mapping[str, str],
    flags: Sequence[str],
    sandbox: Sandbox,
    watcher: Watcher | None,
    matters: Callable[[str], object] = lambda text: False,
) -> Trial:
    """Runs the cases in one process.

    `test_of` maps each case to its test. `matters` says whether some output could change a verdict.
    """
    is_doubtful = may_be_disabled(program, sandbox)
    if not (test_of := {name: test for name, test in test_of.items() if not is_doubtful(name)}):
        raise CannotStart("each of these cases must be the program's only argument")
    flags = [*_selecting(list(test_of), sandbox), "--order", "decl", *flags]
    test_of = {name.strip(): test for name, test in test_of.items()}
    stream, report = Stream(test_of, watcher or unwatched), sandbox.folder / "catch2-report.xml"
    reporting = ["--reporter", "xml", "--durations", "yes", "--out", path_argument(report)]
    with Tail(str(report), stream.take):
        progress = stream.last_progress if watcher else None
        finished = program.run(sandbox, [*flags, *reporting], None, progress)
    command = finished.command[: -len(reporting)]
    printed = Printed(stream.output, finished.log.excerpt(_LARGEST_LOG))
    if stream.is_damaged:
        return Trial(finished, {}, "", "", False, lambda: printed, command)
    ended, is_complete = stream.ended, stream.failed_checks is not None
    fault = _fault_of(stream, finished)
    if is_complete and (hip_skip.MARKER in printed.rest or matters(printed.rest)):
        printed = _printed_in_order(program, test_of, flags, sandbox, finished)
        if not printed.by_test.keys() >= ended.keys():
            return Trial(finished, {}, "", "", False, lambda: printed, command)
    skips_all = hip_skip.reason_in(printed.rest) if is_complete else ""
    for test, step in ended.items():
        reason = hip_skip.reason_in(printed.by_test.get(test, "")) or skips_all
        if reason and step.verdict.outcome in (Outcome.PASSED, Outcome.SKIPPED):
            ended[test] = step._replace(verdict=Verdict(Outcome.SKIPPED, reason))
    return Trial(finished, ended, stream.running, fault, is_complete, lambda: printed, command)


def _selecting(names: Sequence[str], sandbox: Sandbox) -> list[str]:
    patterns = list(map(pattern_of, names))
    if sum(map(len, patterns)) <= _LONGEST_LIST:
        return [as_argument(",".join(patterns))]
    path = sandbox.folder / "catch2-cases.txt"
    path.write_bytes("".join(f'"{pattern}"\n' for pattern in patterns).encode())
    return ["--input-file", path_argument(path)]


def _fault_of(stream: Stream, finished: Finished) -> str:
    if stream.failed_checks is None:
        return f"the program {finished.ending} before the case ended"
    outcomes = {step.verdict.outcome for step in stream.ended.values()}
    statuses = {0, ALL_SKIPPED} if outcomes == {Outcome.SKIPPED} else {0}
    if Outcome.FAILED in outcomes:
        statuses |= {_FAILED, min(stream.failed_checks, 255)}
    is_explained = finished.returncode in statuses and not finished.timed_out
    return "" if is_explained else f"the program {finished.ending} outside the case"


def _printed_in_order(
    program: Program,
    test_of: Mapping[str, str],
    flags: Sequence[str],
    sandbox: Sandbox,
    first: Finished,
) -> Printed:
    """Runs the cases again with the report mixed into the output, to see which case printed what.

    The reporter captures only C++ streams, so the output of `printf` could belong to any case.
    """
    twin = sandbox.twin("in-order")
    twin.timeout = twin.timeout and twin.timeout + 2 * first.seconds
    finished = program.run(twin, [*flags, "--reporter", "xml"])
    text, plain = finished.log.excerpt(_LARGEST_LOG), functools.partial(_MARKUP.sub, "")
    cases = ((html.unescape(name), own) for name, own in _CASE.findall(text))
    by_test = {test_of[name]: html.unescape(plain(own)) for name, own in cases if name in test_of}
    return Printed(by_test, plain(_CASE.sub("", text)))
