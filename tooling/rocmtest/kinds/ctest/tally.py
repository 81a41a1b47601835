"""Reads what GoogleTest, Catch2 and doctest say about their cases in a test's output."""

import re
from dataclasses import dataclass, field

from rocmtest.process import Log

#: A program's own output may lack its last newline, so few of these are tied to a line's start.
_EVENT = r"""(?mx)
      \[={10}\]\ (?P<gtest_start>Running)\ \d+\ tests?\ from
    | \[={10}\]\ (?P<gtest_end>\d+)\ tests?\ from\ .*\ ran\.
    | \[\ RUN\ {6}\]\ (?P<begun>[^\s,]+)
    | \[\ (?:\ {6}OK|\ SKIPPED)\ \]\ (?P<ended>[^\s,.]+\.[^\s,]+)
    | \[\ \ FAILED\ \ \]\ (?P<failed>[^\s,.]+\.[^\s,]+ | \d+\ tests?,\ listed)
    | \[\ \ SKIPPED\ \]\ (?P<gtest_skipped>\d+)\ test
    | :\ (?: (?P<gtest_failure>Failure) | (?P<gtest_skip>Skipped) | (?P<catch_failure>FAILED):)$
    | YOU\ HAVE\ \d+\ (?P<disabled>DISABLED)\ TEST
    | Randomness\ seeded\ (?P<catch_start>to):\ \d+$
    | All\ tests\ passed\ \(\d+\ assertions?\ in\ (?P<catch_passed>\d+)\ test\ cases?\)
    | (?P<doctest>\[doctest\]\ )?test\ cases:\ +(?P<totals>\d+\ \|.*)
    | No\ tests\ (?P<catch_none>ran)\.?$
    | Failed\ (?P<compact_failed>.{1,30})\ test\ cases?,\ failed
    | Passed\ (?P<compact_passed>.{1,30})\ test\ cases?\ (?:with|\()
    | \[doctest\]\ run\ (?P<doctest_start>with)
    """
#: Most output has none of these, and looking for them is far quicker than the expression.
_SIGNS = ["[=====", "[ RUN ", "[  ", ": Failure", ": FAILED", ": Skipped", "DISABLED", "[doctest]"]
_SIGNS += ["test case", "No tests ran", "Randomness seeded"]
_CATCH2_RAN_NOTHING = r"(?m)^(?:={40,}\n|No test cases matched .*\n)No tests ran"


@dataclass
class Tally:
    #: The framework that printed last. It is empty if none did.
    framework: str = ""
    #: How many runs got to their totals, and how many cases those had and skipped.
    runs: int = 0
    cases: int = 0
    skipped: int = 0
    #: Whether GoogleTest reported disabled cases, or doctest left cases out.
    has_unselected: bool = False
    #: The names of the cases that were reported as failed. A name is empty if it is not known.
    failures: list[str] = field(default_factory=list)
    #: Whether a check failed, which totals may still excuse.
    has_failed_check: bool = False
    is_unfinished: bool = False
    #: GoogleTest's cases that have begun and not ended, each with the number of earlier failures.
    running: dict[str, int] = field(default_factory=dict)


class _Reader:
    def __init__(self) -> None:
        self.tally = Tally()
        self._starts = 0
        #: These say whether a case began, and whether something skipped, since GoogleTest's last
        #: totals.
        self._began = self._skipped = False
        #: The cases of the last run, if a global environment may have skipped them all.
        self._unbegun = 0

    def read(self, block: str) -> None:
        for event in re.finditer(_EVENT, block):
            kind = event.lastgroup or ""
            if kind == "totals":
                self._totals("doctest" if event["doctest"] else "Catch2", event["totals"])
            elif kind != "catch_none" or re.search(_CATCH2_RAN_NOTHING, block):
                self._take(kind, event[kind])

    def result(self) -> Tally:
        tally = self.tally
        tally.skipped += self._unbegun
        # A script may have gone on to another program.
        tally.is_unfinished |= bool(tally.running) and self._starts > tally.runs
        return tally

    def _take(self, kind: str, text: str) -> None:
        tally = self.tally
        match kind:
            case "gtest_start" | "catch_start" | "doctest_start":
                names = {"gtest_start": "GoogleTest", "catch_start": "Catch2"}
                tally.framework, tally.is_unfinished = names.get(kind, "doctest"), True
                self._starts += 1
            case "begun":
                self._began = True
                tally.running.setdefault(text, len(tally.failures))
            case "ended" if text in tally.running:
                # If a case passes, the failures of the programs that it started do not count.
                del tally.failures[tally.running[text] :]
                while tally.running.popitem()[0] != text:
                    pass
            case "failed":
                tally.framework = "GoogleTest"
                tally.running.pop(text, None)
                tally.failures.append("" if text.endswith("listed") else text)
            case "gtest_end":
                tally.skipped += self._unbegun
                self._unbegun = int(text) if self._skipped and not self._began else 0
                self._began = self._skipped = False
                self._end("GoogleTest", int(text))
            case "gtest_skipped":
                tally.skipped, self._unbegun = tally.skipped + int(text), 0
            case "gtest_skip":
                self._skipped = True
            case "gtest_failure" | "catch_failure":
                tally.has_failed_check = True
            case "disabled":
                tally.has_unselected = True
            case "catch_passed" | "catch_none":
                self._end("Catch2", int(text) if text.isdecimal() else 0)
            case "compact_passed" | "compact_failed":
                self._end("Catch2", 1)
                tally.failures += [""] if kind == "compact_failed" else []

    def _totals(self, framework: str, text: str) -> None:
        """Reads totals such as `5 | 3 passed | 1 failed | 1 failed as expected`."""
        counts = {word: int(n) for n, word in re.findall(r"\| +(\d+) ([a-z ]*[a-z])", text)}
        self._end(framework, int(text.split()[0]))
        self.tally.failures += [""] if counts.get("failed") else []
        if framework == "doctest":  # doctest's skipped cases are those that it did not select.
            self.tally.has_unselected |= bool(counts.get("skipped"))
        else:
            self.tally.skipped += counts.get("skipped", 0)

    def _end(self, framework: str, cases: int) -> None:
        tally = self.tally
        tally.framework, tally.is_unfinished = framework, False
        tally.runs, tally.cases = tally.runs + 1, tally.cases + cases


def tally_of(log: Log) -> Tally:
    reader = _Reader()
    for block in log.blocks():
        if any(sign in block for sign in _SIGNS):
            reader.read(block.replace("\r\n", "\n"))
    return reader.result()
