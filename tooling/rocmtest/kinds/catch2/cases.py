"""Runs exactly one case of a Catch2 program.

Catch2 compares names without regard to case, and has no way to quote a `*` at either end.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from rocmtest.engine.sandbox import Sandbox
from rocmtest.kinds.batching.shared import NO_SEED, new_seed
from rocmtest.kinds.catch2.disabled import may_be_disabled
from rocmtest.kinds.catch2.listing import Listed, listed_by
from rocmtest.kinds.catch2.report import judge
from rocmtest.kinds.programs import Program
from rocmtest.model import Outcome, Verdict
from rocmtest.model.ids import told_apart
from rocmtest.process.conventions import as_argument, path_argument

#: Catch2's list has only an approximation of such a name, since XML cannot hold its bytes or
#: changes its line ends.
_ALTERED_BY_XML = re.compile(r"\\x[0-9A-F]{2}|\n")


class Case(NamedTuple):
    #: The name has a number added if an earlier case has the same name.
    name: str
    listed: Listed
    #: The arguments that select this case and no other. It is empty if there are no such arguments.
    words: tuple[str, ...]
    #: Catch2's version.
    major: int

    @property
    def can_share_a_process(self) -> bool:
        return len(self.words) == 1 and is_simple(self.listed.name)

    @property
    def disabled(self) -> bool:
        return any(tag.startswith(".") or tag == "!hide" for tag in self.listed.tags)


def list_cases(program: Program, sandbox: Sandbox) -> list[Case]:
    major, listed = listed_by(whole := without_tags(program), sandbox)
    wanted = set(listed if whole.args == program.args else listed_by(program, sandbox)[1])
    alike: dict[bytes, list[Listed]] = defaultdict(list)
    for each in listed:
        alike[_folded(each.name)].append(each)
    cases, names = [], told_apart([printable(each.name) for each in listed])
    for name, each in zip(names, listed, strict=True):
        words, twins = _by_name(each.name, listed), alike[_folded(each.name)]
        if len(twins) > 1:
            apart = _by_tags(each, twins) if major < 3 else _by_place(each, twins)
            words = [*words, *apart] if apart else []
        if major > 2 and _ALTERED_BY_XML.search(each.name):
            words = ["*", *_by_place(each, listed)]
        cases.append(Case(name, each, tuple(words), major))
    return [case for case in cases if case.listed in wanted]


def run_case(program: Program, case: Case, sandbox: Sandbox, seed: int = NO_SEED) -> Verdict:
    if not case.words:
        return Verdict(
            Outcome.ERROR,
            "Catch2 2 cannot tell it from a case whose name differs only in capitals; "
            "rename it, or give it a tag of its own",
        )
    program, words = without_tags(program), list(map(_argument, case.words))
    if len(words) == 1 and may_be_disabled(program, sandbox)(case.listed.name):
        finished = replace(program, args=()).run(sandbox, words)
        verdict = judge(finished.log.path, finished)
        if verdict.outcome is not Outcome.PASSED or not program.args:
            return verdict
    report, seeding = sandbox.folder / "catch2-report.txt", seed_flags(program, case.major, seed)
    reporting = ["--reporter", "console", "--out", path_argument(report)]
    verdict = judge(report, program.run(sandbox, [*words, "--order", "decl", *seeding, *reporting]))
    if seeding and verdict.outcome.is_bad:
        hint = f"--catch2-arg=--rng-seed={seeding[1]} gives it the same random values again."
        return replace(verdict, reason=f"{verdict.reason}\n\n{hint}")
    return verdict


def seed_flags(program: Program, major: int, seed: int) -> list[str]:
    """Returns the flags that fix the seed. Catch2 3 would draw a new one at each start."""
    is_given = any(word.startswith("--rng-seed") for word in program.args)
    return [] if is_given or major < 3 else ["--rng-seed", str(seed or new_seed())]


def is_simple(name: str) -> bool:
    """Says whether a list of names can select the case, and a report can name it."""
    return name.isprintable() and not (any(_is_open(name)) or _ALTERED_BY_XML.search(name))


def _argument(word: str) -> str:
    """Prepares an argument. In Catch2 2, a name may have bytes that are not UTF-8."""
    return as_argument(word) if word == printable(word) else word


def printable(name: str) -> str:
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def without_tags(program: Program) -> Program:
    """Removes the user's tag arguments, in which a comma would select further cases."""
    return replace(program, args=tuple(w for w in program.args if not w.startswith(("[", "~["))))


def _folded(name: str) -> bytes:
    return name.encode(errors="surrogateescape").lower().strip()


def _is_open(name: str) -> tuple[bool, bool]:
    """Says whether the name's pattern needs a wildcard at its start, and at its end."""
    return name.startswith(("*", "exclude:")), name.endswith("*")


def pattern_of(name: str) -> str:
    before, after = ("*" if is_open else "" for is_open in _is_open(name))
    return before + re.sub(r'[\\,\[\]"~]|^[-/]', r"\\\g<0>", name) + after


def _by_name(name: str, among: Sequence[Listed]) -> list[str]:
    """Returns the arguments that select a name, and exclude whatever else its wildcards fit.

    Those other names are all longer, so their exclusions cannot fit this one.
    """
    before, after = (b".*" if is_open else b"" for is_open in _is_open(name))
    if not (before or after):
        return [pattern_of(name)]
    fits = re.compile(before + re.escape(_folded(name)) + after, re.DOTALL)
    others = (each.name for each in among if _folded(each.name) != _folded(name))
    return [pattern_of(name), *(f"~{pattern_of(n)}" for n in others if fits.fullmatch(_folded(n)))]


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
