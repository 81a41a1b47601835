"""Reads from the output of GoogleTest, Catch2 or doctest how a whole program's cases ended."""

import re
from typing import NamedTuple

from rocmtest.kinds.gtest.printed import SUMMARY
from rocmtest.process import Log

_LARGEST_LOG = 1 << 28
_SIGNS = ("[ RUN      ] ", "[  FAILED  ] ", ": FAILED:", "TEST CASE:  ")
#: This matches a case's last line. If its first line is missing, as under --gtest_brief, the case
#: starts where the previous one ended.
_GTEST_END = re.compile(
    r"\[ +(OK|FAILED|SKIPPED) +\] ([^\s,.]+\.[^\s,]+)(?:, where .*?)?(?: \(\d+ ms\))?$",
    re.MULTILINE,
)
_GTEST_TOTALS = re.compile(r"\[={10}\] (\d+) tests? from .* ran\.")
#: Version 2 indents the later lines of a long name only after a colon, and sections always.
_CATCH2 = re.compile(
    r"^-{79}\n(?P<name>\S.*\n(?:[^\s-].*\n)*)(?: .*\n)*-{79}\n.*\n\.{79}\n"
    r"(?P<body>(?:(?!-{79}$|={79}$).*\n)*)",
    re.MULTILINE,
)
_DOCTEST = re.compile(
    r"^={79}\n.*:\n(?:(?:DESCRIPTION|TEST SUITE): .*\n)*(?:TEST CASE:  |  (?=Scenario: ))"
    r"(?P<name>.*)\n(?P<body>(?:(?!={79}$).*\n)*)",
    re.MULTILINE,
)
_FAILED_CHECK = re.compile(r": FAILED:$|: (?:FATAL )?ERROR: ", re.MULTILINE)
_TOLERATED = re.compile(r"marking it as not failed|Failed as expected")
_TOTALS = re.compile(r"^(?:\[doctest\] )?test cases: +\d+ \|.*", re.MULTILINE)


class Reported(NamedTuple):
    failed: list[str]
    #: Only GoogleTest names the cases that passed.
    passed: list[str]
    #: What was printed apart from the failed cases and the totals.
    rest: str
    #: Whether the program printed its totals, and the failed cases explain every failure in them.
    is_whole_story: bool
    #: How many cases it ran.
    ran: int


def reported_in(log: Log) -> Reported | None:
    if not any(sign in block for block in log.blocks() for sign in _SIGNS):
        return None
    text = log.excerpt(_LARGEST_LOG)
    return _of_googletest(text) if _GTEST_END.search(text) else _of_others(text)


def _of_googletest(text: str) -> Reported:
    outcomes: dict[str, dict[str, None]] = {"OK": {}, "FAILED": {}, "SKIPPED": {}}
    position, last_end, rest = 0, 0, []
    for end in _GTEST_END.finditer(text):
        word, name = end.groups()
        if word == "FAILED" and name not in outcomes[word]:
            start = max(text.rfind(f"[ RUN      ] {name}\n", last_end, end.start()), last_end)
            rest.append(text[position:start])
            position = end.end()
        outcomes[word][name], last_end = None, end.end()
    others = "".join([*rest, text[position:]])
    totals = _GTEST_TOTALS.findall(text)
    has_ended = len(totals) >= max(text.count("[==========] Running "), 1)
    has_more = re.search(r"(?m): Failure$|SetUpTestSuite or TearDownTestSuite", others)
    failed = list(outcomes["FAILED"])
    passed = [name for name in outcomes["OK"] if name not in outcomes["FAILED"]]
    ran = len({name for names in outcomes.values() for name in names})
    ran = max([ran, *map(int, totals)])  # Under --gtest_brief it names no case that passed.
    return Reported(failed, passed, SUMMARY.sub("", others), has_ended and not has_more, ran)


def _of_others(text: str) -> Reported:
    failed: dict[str, None] = {}

    def without_failure(case: re.Match[str]) -> str:
        if not _FAILED_CHECK.search(case["body"]) or _TOLERATED.search(case["body"]):
            return case[0]
        failed[" ".join(case["name"].split())] = None
        return ""

    rest = _DOCTEST.sub(without_failure, _CATCH2.sub(without_failure, text))
    totals = _TOTALS.findall(rest)
    count = sum(int(n) for each in totals for n in re.findall(r"(\d+) failed(?! as)", each))
    rest = re.sub(r"(?m)^(?:\[doctest\] )?(?:assertions: |Status: ).*", "", _TOTALS.sub("", rest))
    ran = sum(int(re.findall(r"\d+", each)[0]) for each in totals)
    return Reported(list(failed), [], rest, bool(totals) and count <= len(failed), ran)
