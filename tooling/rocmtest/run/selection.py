"""Decides which of the collected tests run. A door applies -k, -m and --lf between these steps."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from rocmtest.distribute.shards import deal
from rocmtest.engine.ordering import fixture_tests
from rocmtest.errors import SettingError
from rocmtest.model import split_pinned
from rocmtest.run.catalog import Catalog
from rocmtest.run.options import Options
from rocmtest.run.rerun_from import RerunFrom
from rocmtest.run.tests import Test
from rocmtest.run.tiers import are_disabled_here, labels_of_tier

EXTENDED_MARKERS = ("benchmark", "functional")


class Selection:
    def __init__(self, options: Options, catalog: Catalog, rerun: RerunFrom | None) -> None:
        self._options, self._catalog, self._rerun = options, catalog, rerun
        #: This returns the durations by which the tests are divided. Every shard must get the same.
        self.balance: Callable[[Sequence[str]], Mapping[str, float]] = lambda _: {}
        self.collected: Sequence[Test] = ()
        #: These are the ids of the tests of all shards, except for fixtures that several shards may
        #: run.
        self.selected: Sequence[str] = ()
        self._repeated: Sequence[str] = ()
        #: This is true if all of those tests are known to skip, as disabled tests are.
        self.all_skip = False
        #: These labels are listed if --label selects no test.
        self.known_labels: Sequence[str] = ()
        self.warnings: list[str] = []
        #: Why the run cannot pass with these tests.
        self.faults: list[str] = []

    @property
    def deselected(self) -> int:
        """Counts the tests that were left out, apart from those that belong to another shard."""
        return len({test.id for test in self.collected}.difference(self.selected, self._repeated))

    def narrow(self, tests: list[Test]) -> list[Test]:
        """Applies our own options to all the tests that were collected."""
        options, self.collected = self._options, tests
        tests = _without(self._in_tier(tests), _is_left_out)
        if options.gtest_filter is not None:
            kinds = self._catalog.kinds
            tests = [t for t in tests if t.spec and kinds[t.spec.kind].OBEYS_GTEST_FILTER]
            self.warnings += [] if tests else ["--gtest-filter selects no GoogleTest case"]
        if options.each_gpu:
            tests = _on_named_devices(tests, options.paths)
        if not options.extended:
            tests = [test for test in tests if test.markers.keys().isdisjoint(EXTENDED_MARKERS)]
        if not (options.performance or "performance" in options.markexpr):
            named = {source.partition("::")[2] for source in options.sources}
            tests = _without(tests, lambda test: _is_unnamed_performance_root(test, named))
        if self._rerun:
            tests, self.faults = self._rerun.choose(tests)
            self.warnings += [] if self._rerun.ids else ["--rerun-from: no test failed in that run"]
        return self._by_labels(tests)

    def own_shard(self, tests: list[Test], durations: Mapping[str, float]) -> list[Test]:
        self.selected = [test.id for test in tests]
        if not (shard := self._options.own_shard):
            return tests
        self.all_skip = all(t.is_never_run for t in tests) and not are_disabled_here(tests)
        # The cache cannot be used here. It differs between machines, and changes as other shards
        # finish.
        durations = durations if self._options.durations_file else self.balance(self.selected)
        ids, relations = self.selected, [test.relations for test in tests]
        own, repeated = deal(
            ids, relations, shard, durations, shared_tree=self._options.shared_tree
        )
        self.selected = [test for index, test in enumerate(ids) if index not in repeated]
        self._repeated = [ids[index] for index in repeated]
        return [test for index, test in enumerate(tests) if index in own]

    def _in_tier(self, tests: list[Test]) -> list[Test]:
        if not (tier := self._catalog.tier):
            return tests
        tests = _without(tests, _is_left_out) if tier.file else tests
        present = {label for test in tests for label in _labels(test)}
        is_certain = bool(tests) and not any(map(_stands_in, tests))
        needed = labels_of_tier(tier, present, is_certain=is_certain)
        python = self._catalog.python_tier
        self.warnings += python.warnings()
        tests = [
            t for t in tests if needed.fit(_labels(t)) or _stands_in(t) or python.category_of(t)
        ]
        if not tests:
            self.warnings.append(f"No test is left in the tier {' and '.join(needed.wanted)}")
        return tests

    def _by_labels(self, tests: list[Test]) -> list[Test]:
        if not (self._options.label or self._options.exclude_label):
            return tests
        self.known_labels = sorted({label for test in tests for label in _labels(test)})

        def has(flag: str) -> Callable[[Test], bool]:
            """As in CTest, every one of the flag's expressions must match some label."""
            expressions = self._options.label_expressions(flag)
            return lambda test: (
                bool(expressions)
                and all(
                    any(map(each.search, map(os.fsencode, _labels(test)))) for each in expressions
                )
            )

        if any(self._options.label):
            is_wanted = has("--label")
            tests = [test for test in tests if is_wanted(test) or _stands_in(test)]
        return _without(tests, has("--exclude-label"))


def fixtures_of(tests: Sequence[Test], candidates: Callable[[], Sequence[Test]]) -> list[Test]:
    """Returns the candidates that set up or clean up these tests' fixtures, as CTest adds them."""
    if not (requiring := [t.relations for t in tests if t.relations and t.relations.requires]):
        return []
    present, known = {test.id for test in tests}, candidates()
    needed = fixture_tests(requiring, [test.relations for test in known])
    return [known[index] for index in needed if known[index].id not in present]


def in_debugger(tests: Sequence[Test], options: Options) -> Test:
    """Marks the one selected test for the debugger. `tests` must not include its fixtures."""
    if len(tests) != 1:
        some = "".join(f"\n  {test.id}" for test in tests[:10])
        raise SettingError(f"--debug takes one test, but {len(tests)} are selected{some}")
    if options.is_parallel and not tests[0].spec:
        raise SettingError("--debug cannot reach a Python test in a worker; leave out -n")
    return replace(tests[0], policy=tests[0].policy._replace(in_debugger=True))


def without_devices(arguments: Iterable[str], options: Options) -> list[str]:
    """Removes @gpu from the ids, so that they can be collected. `narrow` applies it later."""
    named = [split_pinned(argument) for argument in arguments]
    if not options.each_gpu and any(devices for _, devices in named):
        raise SettingError("a test's name can end in @gpu only with --each-gpu")
    return list(dict.fromkeys(test for test, _ in named))


def _on_named_devices(tests: list[Test], arguments: Iterable[str]) -> list[Test]:
    named = {split_pinned(argument.partition("::")[2] or argument) for argument in arguments}
    pinned = {name for name, devices in named if devices}
    own = ((test, split_pinned(test.id.partition("::")[2])) for test in tests)
    return [test for test, key in own if key[0] not in pinned or key in named]


def _without(tests: list[Test], is_unwanted: Callable[[Test], object]) -> list[Test]:
    return [test for test in tests if not is_unwanted(test)]


def _is_unnamed_performance_root(test: Test, named: Collection[str]) -> bool:
    spec = test.spec
    return bool(spec and spec.markers == ("hit", "performance") and spec.name not in named)


def _is_left_out(test: Test) -> bool:
    return bool(test.spec and test.spec.left_out)


def _stands_in(test: Test) -> bool:
    return bool(test.spec and test.spec.stands_in)


def _labels(test: Test) -> Sequence[str]:
    return test.spec.labels if test.spec else ()
