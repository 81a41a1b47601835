"""Applies the entries of the config file to the tests that they fit."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rocmtest.config.conditions import Place, installed_version
from rocmtest.config.patterns import Matcher, Name, fits, names_in
from rocmtest.config.rules import CONFIG_NAME, Rule, read_rules
from rocmtest.model import Expectation, path_in
from rocmtest.model.excusing import can_be_overridden
from rocmtest.run import shipped
from rocmtest.run.context import Context
from rocmtest.run.scope import place_of
from rocmtest.run.tests import Markers, Policy, Test
from rocmtest.workspace import sources


class Rules:
    def __init__(self, context: Context) -> None:
        ours, theirs = (
            [r for path in each for r in read_rules(path, shipped.name_of_rules(context, path))]
            for each in _files(context)
        )
        place = place_of(context)
        self._void: list[str] = []
        ours, self._users = (
            [r for r in each if self._applies(r, place)] for each in (ours, theirs)
        )
        self._in_force = [*ours, *self._users]
        self.with_env = [rule for rule in self._in_force if rule.env]
        self._matcher, self.used = Matcher(self._in_force), set[Name]()

    def __bool__(self) -> bool:
        return bool(self._in_force)

    def apply(self, test: Test, copy_of: Test | None = None) -> Test:
        """Applies the entries that fit the test. Those that already fit `copy_of` are left out."""
        if self._in_force:
            numbers = self._fitting(test) - (self._fitting(copy_of) if copy_of else set())
            for number in sorted(numbers):
                test = _with_rule(test, self._in_force[number])
        return test

    def entry_for_the_whole(self, test: str) -> str:
        """Names an entry that would mean something else if this native test were split up.

        Such an entry fits the test but not its parts, or expects only some of them to fail, or
        forbids starting the program even to list them.
        """
        anchor = Path(path_in(test)).stem
        whole = self._matcher.rules_with(self._matcher.fitting(test, anchor))
        parts = self._matcher.rules_with(self._matcher.fitting(f"{test}::", anchor))
        for number in sorted(whole):
            rule = self._in_force[number]
            if number not in parts or (rule.excuse and rule.excuse.kind != "quarantine"):
                return rule.entry
        return ""

    def env_for_all_in(self, module: str) -> tuple[tuple[str, str], ...]:
        fitting = (
            rule
            for rule in self.with_env
            if any(fits(each, module and f"{module}::") for each in rule.match if each[-1] != "$")
        )
        return tuple(dict(pair for rule in fitting for pair in rule.env).items())

    def warnings(self, collected: int) -> Iterator[str]:
        yield from self._void
        for rule in self._users if collected else ():
            for key in ("match", "ids"):
                unused = (n for n in names_in(rule) if n.key == key and n not in self.used)
                if names := ", ".join(f'"{name.text}"' for name in unused):
                    fault = f"fits none of the {collected} collected tests"
                    yield f"{key} = {names} in {rule.entry} {fault}"

    def unused_skips(self) -> Iterator[str]:
        """Warns of skips that fit no test.

        That cannot wait, since the test may hang the machine.
        """
        for rule in self._users:
            is_skip = rule.excuse and rule.excuse.kind == "skip"
            if is_skip and not self.used.issuperset(names_in(rule)):
                yield f"warning: a pattern of the skip in {rule.entry} fits no collected test"

    def _fitting(self, test: Test) -> set[int]:
        names = self._matcher.fitting(test.id, test.path.stem if test.spec else "")
        self.used |= names
        return self._matcher.rules_with(names)

    def _applies(self, rule: Rule, place: Place) -> bool:
        conditions = rule.conditions
        if absent := [name for name, _ in conditions.packages if not installed_version(name)]:
            self._void.append(f"{rule.entry} does not apply, since {absent[0]} is not installed")
        if not conditions.fit_but_for_rocm(place):
            return False
        if conditions.rocm and not place.rocm:
            self._void.append(f"{rule.entry} does not apply, since ROCm's version is not known")
            return False
        if not conditions.fit_rocm(place.rocm or ()):
            return False
        if conditions.has_expired:
            self._void.append(f"{rule.entry} expired after {conditions.until}, and does not apply")
            return False
        return True


def _files(context: Context) -> tuple[list[Path], list[Path]]:
    """Returns two lists of config files. Only in the second is an unused entry worth a warning."""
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
    """Parses markers, each of which is written as NAME or NAME=NUMBER."""
    pairs = (text.partition("=") for text in texts)
    return {name: int(number) if number else None for name, _, number in pairs}


def _with_rule(test: Test, rule: Rule) -> Test:
    switches = {"heavy": rule.heavy, "exclusive": rule.exclusive, "slow": rule.slow}
    markers = {**markers_in(rule.markers), **dict.fromkeys(filter(switches.get, switches))}
    markers |= {"gpu_memory": rule.gpu_memory} if rule.gpu_memory else {}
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
    if (excuse := rule.excuse) and can_be_overridden(policy.excuse):
        expected = Expectation(excuse.reason, rule.ending, entry=excuse.entry)
        policy = policy._replace(
            excuse=excuse,
            expect=expected if excuse.kind == "xfail" else None,
            skip=excuse.reason if excuse.kind == "skip" else policy.skip,
        )
    return policy
