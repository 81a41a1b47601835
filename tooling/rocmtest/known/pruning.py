"""`known prune`: removes the excuses that some runs have shown to be needless."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from rocmtest.config import conditions
from rocmtest.config.conditions import Conditions, arch_fits
from rocmtest.config.patterns import Matcher, Name, names_in
from rocmtest.config.rules import Rule
from rocmtest.known.config_file import ConfigFile
from rocmtest.known.evidence import (
    Evidence,
    Folder,
    has_failed,
    lists_all,
    may_fit_unnamed_case,
    passes_in,
)
from rocmtest.known.runs import holds
from rocmtest.model import Run
from rocmtest.model.scope import Scope

#: A test is in quarantine because it sometimes passes, so one pass proves nothing.
PASSES_TO_LEAVE_QUARANTINE = 10
_EXCUSE_KEYS = ("xfail", "skip", "quarantine", "ending")
_ONLY_AN_EXCUSE = {"match", "ids", *_EXCUSE_KEYS, *conditions.KEYS}


class Finding(NamedTuple):
    is_needless: bool
    #: The reason why the excuse is needless, or why it stays. It is empty if the test still fails
    #: or no run is relevant.
    why: str = ""


class Pruned(NamedTuple):
    removed: list[str]
    #: The entries that stay, although their tests passed or were not found.
    kept: list[str]


def prune(file: ConfigFile, runs: Sequence[tuple[Run, Scope]]) -> Pruned:
    matcher, folder, pruned = Matcher(file.rules), Folder(file.path.parent), Pruned([], [])
    evidence = [Evidence(run, scope, matcher) for run, scope in runs]
    for number, rule in enumerate(file.rules):
        own = [run for run in evidence if holds(rule.conditions, run.scope)]
        if rule.excuse and own:
            _prune_entry(file, number, own, folder, pruned)
    return pruned


def _prune_entry(
    file: ConfigFile, number: int, runs: Sequence[Evidence], folder: Folder, pruned: Pruned
) -> None:
    rule = file.rules[number]
    archs, names = rule.conditions.archs or ("",), names_in(rule)
    found = {n: [_finding(rule, n, arch, runs, folder) for arch in archs] for n in names}
    needless = {name for name in names if all(each.is_needless for each in found[name])}
    rest = [name for name in names if name not in needless]
    # An architecture leaves the entry if nothing that stays in it is needed there.
    spare = [at for at in range(len(archs)) if rest and all(found[n][at].is_needless for n in rest)]
    settings = ", ".join(sorted(file.keys_of(number) - _ONLY_AN_EXCUSE))
    for name, findings in found.items():
        said = [
            (f"{each.why} on {arch}" if archs[1:] else each.why, at)
            for at, (arch, each) in enumerate(zip(archs, findings, strict=True))
            if each.why
        ]
        for why, at in said:
            line = f"{name.text} (entry {number + 1}): {why}"
            if not findings[at].is_needless:
                pruned.kept.append(line)
            elif settings and rest:
                pruned.kept.append(f"{line}, but the entry also sets {settings}; split it")
            elif name in needless or at in spare:
                pruned.removed.append(line)
            else:
                pruned.kept.append(f"{line}, but the entry has other architectures; split it")
    if not rest and settings:
        for key in _EXCUSE_KEYS:
            file.remove_key(number, key)
    elif not rest:
        file.remove_entry(number)
    elif not settings:
        file.remove_items(number, "arch", spare)
        for key, texts in (("match", rule.match), ("ids", rule.ids)):
            places = [at for at, text in enumerate(texts) if Name(key, text) in needless]
            file.remove_items(number, key, places)


def _finding(
    rule: Rule, name: Name, arch: str, runs: Sequence[Evidence], folder: Folder
) -> Finding:
    """Judges a name on one of the entry's architectures, or on all if the entry names none."""
    runs = [r for r in runs if not arch or any(arch_fits(arch, each) for each in r.scope.archs)]
    if any(has_failed(result) for run in runs for result in run.fitting.get(name, {}).values()):
        fitted = (pair for run in runs for pair in run.fitting.get(name, {}).items())
        passed = next((test for test, result in fitted if passes_in(result)), "")
        return Finding(
            False, passed and f"{passed} passed, but another result that it matches is a failure"
        )
    # An emulator proves nothing about real GPUs, and a mixed pool nothing about any one of them.
    runs = [run for run in runs if run.scope.emulator is None or rule.conditions.emulator]
    runs = [run for run in runs if not (arch and run.scope.archs[1:])]
    by_system = [
        _shown(rule, name, [run for run in runs if system in ("", run.scope.os)], folder)
        for system in rule.conditions.systems or ("",)
    ]
    best = max(by_system)
    unseen = [s for s, f in zip(rule.conditions.systems, by_system, strict=False) if not f[0]]
    others = ", ".join(itertools.chain(unseen, _beyond_any_run(rule.conditions, arch, runs)))
    if best.is_needless and others:
        return Finding(False, f"{best.why}, but the entry is also for {others}")
    return best


def _shown(rule: Rule, name: Name, runs: Sequence[Evidence], folder: Folder) -> Finding:
    assert rule.excuse
    passes: Counter[str] = Counter()
    for run in runs:
        passes.update({test: passes_in(r) for test, r in run.fitting.get(name, {}).items()})
    if not runs or (passes and not any(passes.values())):
        return Finding(False)
    if not lists_all(runs, name, folder):
        if passes:
            return Finding(False, "it passed, but it may match tests that these runs left out")
        # Catch2 and doctest do not print the cases that pass.
        is_unnamed = any(name.text.rpartition("::")[0] in run.passed for run in runs)
        why = "its program passed and did not name it; remove it by hand if it is fixed"
        return Finding(False, why if is_unnamed else "")
    if not passes and may_fit_unnamed_case(runs, name):
        why = "it matches no test, but may match a case that a whole program did not name"
        return Finding(False, f"{why}; remove it by hand if it is gone")
    if not passes:
        return Finding(True, "it no longer exists")
    test, least = passes.most_common()[-1]
    if not least:
        return Finding(False, f"some of its tests passed, but {test} did not run")
    if rule.excuse.kind == "quarantine" and least < PASSES_TO_LEAVE_QUARANTINE:
        needed = f"{PASSES_TO_LEAVE_QUARANTINE} passes that it needs to leave quarantine"
        return Finding(False, f"it has {least} of the {needed}")
    return Finding(True, "it passed")


def _beyond_any_run(own: Conditions, arch: str, runs: Sequence[Evidence]) -> Iterator[str]:
    """Names the entry's families of GPUs and ranges of versions, which no set of runs covers."""
    if arch.endswith("x"):
        yield f"the other GPUs of {arch[:-1]}X"
    if any(sign not in ("", "=", "==") for sign, _ in own.rocm):
        yield "other versions of ROCm"
    is_range = any(sign not in ("", "=", "==") for sign, _ in own.emulator)
    versions = [run.scope.emulator for run in runs]
    # A run that does not know its emulator's version counts only for an entry that names none.
    is_unknown = () in versions and any(any(version) for _, version in own.emulator)
    if is_unknown or (is_range and any(versions)):
        yield "other versions of the emulator"
