"""Applies the entries of the config file to the tests that they fit."""

import datetime
import platform
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import pytest

from rocmtest.config.conditions import Place
from rocmtest.config.rules import CONFIG_NAME, Rule, read_rules
from rocmtest.files import typed_path
from rocmtest.model import Outcome
from rocmtest.plugin import wrappers
from rocmtest.plugin.choosing.excuses import excuse
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import VARIABLES
from rocmtest.plugin.native import NativeItem, mark_named
from rocmtest.system.rocm import rocm_version
from rocmtest.workspace import sources

#: On a test that an entry gives a size of batch.
BATCH = pytest.StashKey[int]()
_RULES = pytest.StashKey["Rules"]()


class Rules:
    def __init__(self, ours: Sequence[Rule], theirs: Sequence[Rule], place: Place) -> None:
        self._void: list[str] = []
        self.in_force = [rule for rule in (*ours, *theirs) if self._applies(rule, place)]
        #: The user's, each with those of its patterns that have fitted no test.
        self.unused = {
            rule: [Rule((pattern,)) for pattern in rule.match]
            for rule in self.in_force
            if rule in theirs
        }

    def warnings(self, collected: int) -> Iterator[str]:
        yield from self._void
        for rule, patterns in self.unused.items() if collected else ():
            if match := ", ".join(f'"{each.match[0]}"' for each in patterns):
                fault = f"fits none of the {collected} collected tests"
                yield f"match = {match} in {rule.entry} {fault}"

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


def rules_of(config: pytest.Config) -> Rules:
    if _RULES not in config.stash:
        context, (shipped, own) = context_of(config), _rule_files(config)
        ours = [rule for path in shipped for rule in read_rules(path)]
        theirs = [rule for path in own for rule in read_rules(path)]
        asked = any(rule.conditions.rocm for rule in (*ours, *theirs))
        place = Place(
            [gpu.arch or "" for gpu in gpu_support_of(config).gpus] or ["host"],
            platform.system().lower(),
            rocm_version(context.settings.rocm_path) if asked else None,
        )
        config.stash[_RULES] = Rules(ours, theirs, place)
    return config.stash[_RULES]


def _rule_files(config: pytest.Config) -> tuple[list[Path], list[Path]]:
    """Each rocmtest.toml: those whose rules need fit no test, and then those whose rules should."""
    context, named = context_of(config), config.option.test_config
    own = typed_path(config.invocation_params.dir, named or CONFIG_NAME)
    theirs = [own] if named or own.is_file() else []
    if project := context.subject.project:
        also = [path for path in theirs if path.resolve() != project.rules.resolve()]
        its_own = [project.rules] if project.rules.is_file() else []
        named_paths = ((config.invocation_params.dir / name).resolve() for name in config.args)
        is_whole = project.tests.resolve() in named_paths and not context.tree.installed
        return ([], its_own + also) if is_whole else (its_own, also)
    suites = sources.suites_folder(context.settings)
    return [suites / CONFIG_NAME] if context.tree.bundled else [], theirs


def pytest_itemcollected(item: pytest.Item) -> None:
    gpus = item.config.option.rocmtest_gpus
    if gpus and hides_gpu_use(item) and not asks_for_gpus(item):
        item.add_marker(pytest.mark.multi_gpu(gpus))
    apply_rules(item)


def apply_rules(item: pytest.Item, apart_from_those_of: str = "") -> None:
    """That is the id of the test which it is a copy of, if any."""
    rules = rules_of(item.config)
    for rule in rules.in_force:
        if rule.fits(item.nodeid):
            if left := rules.unused.get(rule):
                left[:] = (pattern for pattern in left if not pattern.fits(item.nodeid))
            if not (apart_from_those_of and rule.fits(apart_from_those_of)):
                _apply(rule, item)
    if item.get_closest_marker("multi_gpu"):
        item.add_marker("gpu")


def hides_gpu_use(item: pytest.Item) -> bool:
    return isinstance(item, NativeItem) and item.kind.HIDES_GPU_USE


def asks_for_gpus(item: pytest.Item) -> bool:
    return any(mark.name in ("gpu", "multi_gpu") for mark in item.iter_markers())


def _apply(rule: Rule, item: pytest.Item) -> None:
    marks = [
        *(mark_named(text, item.config) for text in rule.markers),
        rule.gpus and pytest.mark.multi_gpu(rule.gpus),
        rule.heavy and pytest.mark.heavy,
        rule.exclusive and pytest.mark.exclusive,
        rule.slow and pytest.mark.slow,
        rule.timeout and pytest.mark.timeout(rule.timeout),
        rule.reruns is not None and mark_named("flaky", item.config)(reruns=rule.reruns),
    ]
    for mark in marks:
        if isinstance(mark, pytest.MarkDecorator):
            item.add_marker(mark, append=False)
    if rule.wrapper is not None:
        item.stash[wrappers.OWN] = rule.wrapper
    if rule.env:
        item.stash.setdefault(VARIABLES, {}).update(rule.env)
    if rule.batch is not None:
        item.stash[BATCH] = rule.batch
    if rule.bounds != (None, None) and isinstance(item, NativeItem):
        pairs = zip(rule.bounds, item.spec.bounds, strict=True)
        least, most = (earlier if own is None else own for own, earlier in pairs)
        item.spec = replace(item.spec, bounds=(least, most))
    if rule.excuse:
        excuse(item, rule.excuse)


def is_never_run(item: pytest.Item) -> bool:
    """As a disabled test is, one for another architecture, or one that an entry skips."""
    known = item.spec.verdict if isinstance(item, NativeItem) else None
    is_skipped = known is not None and known.outcome is Outcome.SKIPPED
    return is_skipped or item.get_closest_marker("skip") is not None


def pytest_report_collectionfinish(config: pytest.Config) -> list[str]:
    """A skip that fits nothing may let a test hang the machine, before any summary."""
    unused = rules_of(config).unused if _RULES in config.stash else {}
    skips = (rule for rule, left in unused.items() if left and rule.excuse)
    return [
        f"warning: a pattern of the skip in {rule.entry} fits no collected test"
        for rule in skips
        if rule.excuse and rule.excuse.kind == "skip"
    ]
