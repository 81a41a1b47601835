"""Runs exactly one case of a Catch2 program.

Catch2 compares names without regard to case, and has no way to quote a `*` at either end.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.catch2.listing import Listed, listed_by
from rocmtest.kinds.catch2.report import judge
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, Verdict
from rocmtest.process.conventions import as_argument, path_argument


class Case(NamedTuple):
    #: With a number if an earlier one has the same.
    name: str
    listed: Listed
    #: The arguments that select it and no other. Empty if there are none.
    words: tuple[str, ...]

    @property
    def disabled(self) -> bool:
        return any(tag.startswith(".") or tag == "!hide" for tag in self.listed.tags)


def list_cases(program: Program, sandbox: Sandbox) -> list[Case]:
    major, listed = listed_by(whole := _without_tags(program), sandbox)
    wanted = set(listed if whole.args == program.args else listed_by(program, sandbox)[1])
    alike: dict[bytes, list[Listed]] = defaultdict(list)
    for each in listed:
        alike[_folded(each.name)].append(each)
    cases, uses = [], Counter[str]()
    for each in listed:
        words, twins = _by_name(each.name, listed), alike[_folded(each.name)]
        if len(twins) > 1:
            apart = _by_tags(each, twins) if major < 3 else _by_place(each, twins)
            words = [*words, *apart] if apart else []
        uses[each.name] += 1
        number = f" ({uses[each.name]})" if uses[each.name] > 1 else ""
        cases.append(Case(each.name + number, each, tuple(words)))
    return [case for case in cases if case.listed in wanted]


def run_case(program: Program, case: Case, sandbox: Sandbox) -> Verdict:
    if not case.words:
        return Verdict(
            Outcome.ERROR,
            "Catch2 2 cannot tell it from a case whose name differs only in capitals; "
            "rename it, or give it a tag of its own",
        )
    report = sandbox.folder / "catch2-report.txt"
    words = map(as_argument, case.words)
    flags = [*words, "--order", "decl", "--reporter", "console", "--out", path_argument(report)]
    return judge(report, _without_tags(program).run(sandbox, flags))


def _without_tags(program: Program) -> Program:
    """A comma among the user's would add other cases to the one that we name."""
    return replace(program, args=tuple(w for w in program.args if not w.startswith(("[", "~["))))


def _folded(name: str) -> bytes:
    return name.encode().lower().strip()


def _is_open(name: str) -> tuple[bool, bool]:
    """Whether its pattern has a wildcard at the start, and at the end."""
    return name.startswith(("*", "exclude:")), name.endswith("*")


def _pattern(name: str) -> str:
    before, after = ("*" if is_open else "" for is_open in _is_open(name))
    return before + re.sub(r'[\\,\[\]"~]|^[-/]', r"\\\g<0>", name) + after


def _by_name(name: str, among: Sequence[Listed]) -> list[str]:
    """Whatever else a wildcard fits is excluded. All of that is longer, so this one is not."""
    before, after = (b".*" if is_open else b"" for is_open in _is_open(name))
    if not (before or after):
        return [_pattern(name)]
    fits = re.compile(before + re.escape(_folded(name)) + after, re.DOTALL)
    others = (each.name for each in among if _folded(each.name) != _folded(name))
    return [_pattern(name), *(f"~{_pattern(n)}" for n in others if fits.fullmatch(_folded(n)))]


def _by_place(case: Listed, twins: Sequence[Listed]) -> list[str]:
    index = next(index for index, twin in enumerate(twins) if twin is case)
    return ["--shard-count", str(len(twins)), "--shard-index", str(index)]


def _by_tags(case: Listed, twins: Sequence[Listed]) -> list[str]:
    own = {tag.lower() for tag in case.tags}
    theirs = [{tag.lower() for tag in twin.tags} for twin in twins if twin is not case]
    if own in theirs:
        return []
    return [
        *(f"[{t}]" for t in sorted(own)),
        *(f"~[{t}]" for t in sorted(set().union(*theirs) - own)),
    ]
