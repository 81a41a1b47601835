"""Judges a case by what Catch2's console reporter wrote to a file, and by how the program ended.

Its other reporters keep the case's output to themselves, and lose that in a crash.
"""

import re
from pathlib import Path

from rocmtest.kinds.catch2.versions import ALL_SKIPPED
from rocmtest.kinds.hip_skip import reason_for_skip
from rocmtest.model import Outcome, Verdict
from rocmtest.process import Finished, Log
from rocmtest.process.log import decoded

_TOTALS = re.compile(
    r"\n={20,}\n(?:All tests passed \(\d+ assertions? in (\d+) test cases?\)"
    r"|test cases: +(\d+)(.*)\nassertions: .*|No tests ran)\s*\Z"
)
_EVENT = r"(?m)^(.+?): {}:?\n((?:.+\n){{0,20}})"
EXPECTED_FAILURE = Verdict(Outcome.XFAILED, "Catch2's [!shouldfail] or [!mayfail]")
UNEXPLAINED_SKIP = "SKIP() with no message"
_TOTALS_BYTES = 1000
HEADLINE_LENGTH = 300


def judge(path: Path, finished: Finished) -> Verdict:
    """Judges one case. A pass needs totals of one case without failures, and a clean exit."""
    path.touch()
    report = Log(str(path))
    totals = _TOTALS.search(decoded(report.tail(_TOTALS_BYTES)))
    count, tally = (int(totals[1] or totals[2] or 0), totals[3] or "") if totals else (None, "")
    failure = report.search(_EVENT.format("FAILED"))
    ending = f"the program {finished.ending}"

    def failed(headline: str) -> Verdict:
        return Verdict(Outcome.FAILED, f"{headline}\n\n{report.excerpt()}".rstrip())

    if finished.crashed:
        return failed(f"{ending}, after {_one_line(failure)}" if failure else ending)
    if count not in (None, 1):
        return failed(f"the program ran {count} cases, not this one; does it choose its own?")
    if re.search(r"[1-9]\d* failed(?! as)", tally) or (failure and not totals):
        return failed(_one_line(failure) if failure else "Catch2 says that it failed")
    skipped = "1 skipped" in tally
    if not (finished.ok or (skipped and finished.returncode == ALL_SKIPPED)):
        return failed(f"{ending} {'outside the case' if totals else 'before the case ended'}")
    if "1 failed as expected" in tally:
        return EXPECTED_FAILURE
    if reason := reason_for_skip(finished.log) or reason_for_skip(report):
        return Verdict(Outcome.SKIPPED, reason)
    if skipped:
        said = report.search(_EVENT.format("SKIPPED"))
        reason = " ".join(said[2].partition("\n")[2].split()) if said else ""
        return Verdict(Outcome.SKIPPED, reason or UNEXPLAINED_SKIP)
    return Verdict(Outcome.PASSED) if totals else failed(f"{ending} before the case ended")


def _one_line(event: re.Match[str]) -> str:
    return f"{Path(event[1]).name}: {' '.join(event[2].split())}"[:HEADLINE_LENGTH]
