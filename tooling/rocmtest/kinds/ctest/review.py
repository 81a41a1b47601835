"""Overrules CTest's verdict if it passes or skips a test that checked nothing or went wrong."""

import re

from rocmtest.kinds import hip_skip
from rocmtest.kinds.catch2.versions import ALL_SKIPPED, is_version_2
from rocmtest.kinds.ctest import evidence
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.expressions import (
    FAIL,
    PASS,
    SKIP,
    as_ctest_sees,
    first_match,
    line_of,
    unmatchable,
)
from rocmtest.kinds.ctest.frameworks import is_doctest, is_googletest
from rocmtest.kinds.ctest.reach import reach_of
from rocmtest.kinds.ctest.tally import Tally, tally_of
from rocmtest.kinds.gtest.filters import repeats_zero_times
from rocmtest.model import Outcome, Verdict, naming
from rocmtest.process import Finished

NO_CASE_RAN = Verdict(Outcome.FAILED, "GoogleTest ran no case")
_GOOGLETESTS_QUESTIONS = {"--help", "-h", "-?", "--gtest_help", "--gtest_list_tests"}
_USUAL_SKIP_CODES = (0, ALL_SKIPPED, 77, 127)
#: With these, Catch2 prints no totals on its console.
_CATCH2_ELSEWHERE = re.compile(r"-[a-z]*[?hltro]|--(list|help|reporter|out|libidentify|version)")
_OTHER_REPORTER = r"<\?xml|##teamcity|:test-result:|(?m:^1\.\.\d+)"
_DOCTEST_FILTER = re.compile(r"--?(dt-)?(t[cs]|s[fc]|test-|source-|subcase|f=|l=|first|last)")


def review(entry: Entry, finished: Finished, ctests: Verdict) -> Verdict | None:
    """Returns our own verdict, or None if CTest's stands."""
    if finished.timed_out or finished.signal:
        return None
    asking = [*entry.words(PASS), *(entry.words(FAIL) if _will_fail(entry) else ())]
    if ctests.outcome.is_bad:
        return _of_a_failure(entry, finished)
    skipped = ctests.outcome is Outcome.SKIPPED
    asking += entry.words(SKIP) if skipped else ()
    is_silent = not finished.log.size
    tally = Tally() if is_silent else tally_of(finished.log)
    cause = "" if tally.runs else evidence.why_never_started(finished, asking, skipped=skipped)
    if cause:
        return Verdict(Outcome.ERROR, f"it could not run: {cause}")
    report = "" if is_silent else evidence.sanitizer_report(finished.log)
    if report and not evidence.is_asked_for(evidence.SANITIZER, asking, finished.log):
        return _failed(
            f"a sanitizer reported an error that none of the test's expressions expects: {report}"
        )
    if skipped:
        failure = _failure_before_skip(entry, finished, tally)
        return (
            _failed(f"{failure}, so it does not count as skipped, although {ctests.reason}")
            if failure
            else None
        )
    if not _will_fail(entry) and (faults := unmatchable(entry.words(FAIL))):
        return _failed(f"nothing can match its {FAIL}: {faults[0]}")
    return _of_its_cases(entry, finished, tally, asking)


def _of_a_failure(entry: Entry, finished: Finished) -> Verdict | None:
    if finished.never_started and (
        cause := evidence.why_never_started(finished, (), skipped=False)
    ):
        return Verdict(Outcome.ERROR, f"it could not run: {cause}")
    has_expressions = entry.words(PASS) or entry.words(FAIL)
    if finished.returncode == ALL_SKIPPED and not has_expressions:
        tally = tally_of(finished.log)
        is_clean = not (tally.failures or evidence.sanitizer_report(finished.log))
        if tally.framework == "Catch2" and 0 < tally.cases == tally.skipped and is_clean:
            return Verdict(Outcome.SKIPPED, "Catch2 skipped every case")
    return None


def _of_its_cases(
    entry: Entry, finished: Finished, tally: Tally, asking: list[str]
) -> Verdict | None:
    def unless_asked(fault: str, reason: str) -> Verdict | None:
        return None if evidence.is_asked_for(fault, asking, finished.log) else _failed(reason)

    if tally.failures:
        reason = f"{_reported(tally)}, but the test {finished.ending}"
        return None if _will_fail(entry) else unless_asked(evidence.FAILED_CASE, reason)
    if not tally.framework and _was_repeated_zero_times(entry, finished):
        return _failed("GoogleTest ran no case, since --gtest_repeat or GTEST_REPEAT is 0 or empty")
    name = tally.framework or _silent_framework(finished)
    if name and (tally.is_unfinished or not tally.runs):
        reason = f"it {finished.ending} before {name} had ended its last case"
        return None if _will_fail(entry) else unless_asked(evidence.EARLY_END, reason)
    if not tally.runs:
        # GoogleTest answers a mistyped flag with its help, and exits with 0.
        is_asked = _GOOGLETESTS_QUESTIONS.intersection(finished.command)
        if is_asked or not (finished.log.size and finished.log.search(evidence.GOOGLETESTS_HELP)):
            return None
        return unless_asked(evidence.GOOGLETESTS_HELP, "GoogleTest only printed its help")
    if tally.cases:
        by_hip = name == "Catch2" and tally.cases == 1 and hip_skip.reason_for_skip(finished.log)
        if (by_hip or tally.skipped >= tally.cases) and not _will_fail(entry):
            return Verdict(Outcome.SKIPPED, by_hip or f"{name} skipped every case")
        return None
    if name == "GoogleTest" and _is_shard(finished):
        return Verdict(Outcome.PASSED, doubt="this GoogleTest shard has no case")
    if tally.has_unselected and (name != "doctest" or _has_no_filter(finished)):
        return Verdict(Outcome.SKIPPED, f"every case that it selects is disabled in {name}")
    if evidence.is_asked_for(evidence.NO_CASE, asking, finished.log):
        return None
    return NO_CASE_RAN if name == "GoogleTest" else _failed(f"{name} ran no case")


def _was_repeated_zero_times(entry: Entry, finished: Finished) -> bool:
    """Says whether GoogleTest repeated its cases 0 times, for which it prints nothing at all."""
    if not repeats_zero_times(finished.command, finished.env or {}):
        return False
    is_asked = _GOOGLETESTS_QUESTIONS.intersection(" ".join(finished.command).split())
    programs = (finished.program, *reach_of(entry, finished.command).programs)
    return not is_asked and any(map(is_googletest, programs))


def _failure_before_skip(entry: Entry, finished: Finished, tally: Tally) -> str:
    # Totals may excuse a failed check, but GoogleTest's brief ones leave out a failed set-up.
    is_excused = tally.runs and (finished.ok or tally.framework != "GoogleTest")
    if tally.failures or (tally.has_failed_check and not is_excused):
        return _reported(tally)
    if finished.returncode in (*_USUAL_SKIP_CODES, entry.properties.get("SKIP_RETURN_CODE")):
        return ""
    if finished.crashed or hip_skip.reason_for_skip(finished.log):
        return f"it {finished.ending}"
    output = as_ctest_sees(finished.log)
    failure, skip = (first_match(entry.words(name), output) for name in (FAIL, SKIP))
    if failure and skip and b"\n" in output[failure[1].start() : skip[1].start()]:
        return f"it first printed {line_of(failure[1])!r}, which matches {FAIL} {failure[0]}"
    return ""


def _reported(tally: Tally) -> str:
    said = f"{tally.framework or 'it'} reported a failure"
    return "".join(naming(said, list(dict.fromkeys(filter(None, tally.failures))))) or said


def _silent_framework(finished: Finished) -> str:
    """Names a framework that prints nothing before its totals, if it should have printed those."""
    words, env = finished.command, finished.env or {}
    is_brief = env.get("GTEST_BRIEF") == "1" or {"--gtest_brief", "--gtest_brief=1"} & {*words}
    if is_brief and is_googletest(finished.program):
        return "" if {"--gtest_list_tests", "--help"}.intersection(words) else "GoogleTest"
    # Catch2 3 announces itself when it starts, so only version 2 can be silent.
    is_catch2 = is_version_2(finished.program)
    if not is_catch2 or any(map(_CATCH2_ELSEWHERE.match, _arguments(finished))):
        return ""
    return "" if "XML_OUTPUT_FILE" in env or finished.log.search(_OTHER_REPORTER) else "Catch2"


def _is_shard(finished: Finished) -> bool:
    is_set = (finished.env or {}).get("GTEST_TOTAL_SHARDS", "1") != "1"
    return is_set or bool(finished.log.search(r"This is test shard \d+ of (?!1\.)"))


def _has_no_filter(finished: Finished) -> bool:
    """Says whether doctest ran unfiltered. It counts skipped and filtered cases together."""
    is_script = not is_doctest(finished.program)
    return not (is_script or any(map(_DOCTEST_FILTER.match, _arguments(finished))))


def _arguments(finished: Finished) -> tuple[str, ...]:
    """Returns the program's own arguments, without those of a wrapper."""
    return finished.command[finished.command.index(finished.program) + 1 :]


def _will_fail(entry: Entry) -> bool:
    return bool(entry.properties.get("WILL_FAIL"))


def _failed(reason: str) -> Verdict:
    return Verdict(Outcome.FAILED, reason)
