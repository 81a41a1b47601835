"""Applies the entries of the config file to the tests that they fit."""

import datetime
import platform
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rocmtest.config.conditions import Place
from rocmtest.config.patterns import PatternIndex, fits
from rocmtest.config.rules import CONFIG_NAME, Rule, read_rules
from rocmtest.model import Expectation, unescaped
from rocmtest.run import shipped
from rocmtest.run.context import Context
from rocmtest.run.tests import Markers, Policy, Test
from rocmtest.system.rocm import rocm_version
from rocmtest.workspace import sources


class Rules:
    def __init__(self, context: Context) -> None:
        ours, theirs = ([r for path in each for r in read_rules(path)] for each in _files(context))
        asked = any(rule.conditions.rocm for rule in (*ours, *theirs))
        place = Place(
            [gpu.arch or "" for gpu in context.gpus.gpus] or ["host"],
            platform.system().lower(),
            rocm_version(context.settings.rocm_path) if asked else None,
            context.machine.emulator.version if context.machine.emulator else None,
        )
        self._void: list[str] = []
        ours, self._users = (
            [r for r in each if self._applies(r, place)] for each in (ours, theirs)
        )
        self._in_force = [*ours, *self._users]
        self._numbers: dict[str, list[int]] = defaultdict(list)
        for number, rule in enumerate(self._in_force):
            for pattern in rule.match:
                self._numbers[pattern].append(number)
        self._index, self._used = PatternIndex(self._numbers), set[str]()

    def __bool__(self) -> bool:
        return bool(self._in_force)

    def apply(self, test: Test, copy_of: Test | None = None) -> Test:
        """A copy for some devices already has what fits the test that it is a copy of."""
        if self._in_force:
            numbers = self._fitting(test) - (self._fitting(copy_of) if copy_of else set())
            for number in sorted(numbers):
                test = _with_rule(test, self._in_force[number])
        return test

    def warnings(self, collected: int) -> Iterator[str]:
        yield from self._void
        for rule in self._users if collected else ():
            if match := ", ".join(f'"{each}"' for each in rule.match if each not in self._used):
                fault = f"fits none of the {collected} collected tests"
                yield f"match = {match} in {rule.entry} {fault}"

    def unused_skips(self) -> Iterator[str]:
        """A skip that fits nothing may let a test hang the machine, before any summary."""
        for rule in self._users:
            if rule.excuse and rule.excuse.kind == "skip" and not self._used.issuperset(rule.match):
                yield f"warning: a pattern of the skip in {rule.entry} fits no collected test"

    def _fitting(self, test: Test) -> set[int]:
        """A native test's anchor counts only for a pattern that spells it out."""
        patterns = {
            pattern
            for spelling in {test.id, unescaped(test.id)}
            for pattern in self._index.fitting(spelling)
            if not test.spec
            or test.path.stem in pattern
            or fits(pattern, spelling[spelling.find("::") :])
        }
        self._used |= patterns
        return {number for pattern in patterns for number in self._numbers[pattern]}

    def _applies(self, rule: Rule, place: Place) -> bool:
        conditions = rule.conditions
        if not conditions.fit_but_for_rocm(place):
            return False
        if conditions.rocm and not place.rocm:
            self._void.append(f"{rule.entry} does not apply, since ROCm's version is not known")
            return False
        if not conditions.fit_rocm(place.rocm or ()):
            return False
        if conditions.until and conditions.until < datetime.date.today():
            self._void.append(f"{rule.entry} expired after {conditions.until}, and does not apply")
            return False
        return True


def _files(context: Context) -> tuple[list[Path], list[Path]]:
    """Each rocmtest.toml: those whose rules need fit no test, and then those whose rules should."""
    options = context.options
    own = options.path(options.test_config or CONFIG_NAME)
    theirs = [own] if options.test_config or own.is_file() else []
    if project := context.subject.project:
        also = [path for path in theirs if path.resolve() != project.rules.resolve()]
        its_own = [project.rules] if project.rules.is_file() else []
        named_paths = ((options.here / name).resolve() for name in options.sources)
        is_whole = project.tests.resolve() in named_paths and not context.tree.installed
        return ([], its_own + also) if is_whole else (its_own, also)
    suites = sources.suites_folder(context.settings)
    bundled = [suites / CONFIG_NAME] if context.tree.bundled else []
    return bundled + shipped.rule_files(context), theirs


def markers_in(texts: Iterable[str]) -> Markers:
    """Each text is NAME or NAME=NUMBER."""
    pairs = (text.partition("=") for text in texts)
    return {name: int(number) if number else None for name, _, number in pairs}


def _with_rule(test: Test, rule: Rule) -> Test:
    switches = {"heavy": rule.heavy, "exclusive": rule.exclusive, "slow": rule.slow}
    markers = {**markers_in(rule.markers), **dict.fromkeys(filter(switches.get, switches))}
    test = test.with_markers(markers | ({"timeout": rule.timeout} if rule.timeout else {}))
    spec, needs = test.spec, test.needs._replace(gpus=rule.gpus or test.needs.gpus)
    if spec and rule.bounds != (None, None):
        pairs = zip(rule.bounds, spec.bounds, strict=True)
        least, most = (earlier if own is None else own for own, earlier in pairs)
        spec = replace(spec, bounds=(least, most))
    return replace(test, spec=spec, needs=needs, policy=_policy_with(test.policy, rule))


def _policy_with(policy: Policy, rule: Rule) -> Policy:
    given = {"wrapper": rule.wrapper, "batch": rule.batch}
    policy = policy._replace(**{key: v for key, v in given.items() if v is not None})  # type: ignore[arg-type]
    if rule.reruns is not None:
        policy = policy._replace(reruns=policy.reruns._replace(times=rule.reruns))
    if rule.env:
        policy = policy._replace(env=tuple(dict([*policy.env, *rule.env]).items()))
    # Nothing overrides a skip, because the test may hang the machine.
    if (excuse := rule.excuse) and not (policy.excuse and policy.excuse.kind == "skip"):
        expected = Expectation(excuse.reason, rule.ending, entry=excuse.entry)
        policy = policy._replace(
            excuse=excuse,
            expect=expected if excuse.kind == "xfail" else None,
            skip=excuse.reason if excuse.kind == "skip" else policy.skip,
        )
    return policy
