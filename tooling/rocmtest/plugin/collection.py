"""Lets the run select among pytest's items, before and after pytest's own -k, -m and --lf."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace

import pytest

from rocmtest.model import ANCHORS
from rocmtest.plugin import internals
from rocmtest.plugin.context import refusing, state_of
from rocmtest.plugin.marks import copy_for, show_markers, test_of
from rocmtest.plugin.native import FIXTURE_ITEMS, NativeItem
from rocmtest.plugin.options import disabled_checks
from rocmtest.run.selection import fixtures_of, in_debugger
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Test

_CHOOSER = pytest.StashKey["_Chooser"]()


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item: pytest.Item) -> None:
    if not (stages := state_of(item.config).stages):
        return
    implies_gpu = any(map(item.get_closest_marker, ("multi_gpu", "gpu_memory")))
    if isinstance(item, NativeItem) or stages.catalog.rules or implies_gpu:
        with refusing():
            show_markers(item, test_of(item, stages.catalog))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    if not (stages := state_of(config).stages):
        return (yield)
    chooser = config.stash[_CHOOSER] = _Chooser(config, stages)
    with refusing():
        chooser.before_pytests_choice(items)
    yield
    with refusing():
        chooser.after_pytests_choice(items)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    """--lf chooses after all of the above."""
    if chooser := session.config.stash.get(_CHOOSER, None):
        with refusing():
            chooser.finish(session.items)
    yield


def pytest_report_collectionfinish(config: pytest.Config) -> list[str]:
    stages = state_of(config).stages
    return list(stages.catalog.rules.unused_skips()) if stages else []


class _Chooser:
    def __init__(self, config: pytest.Config, stages: Stages) -> None:
        self._config, self._stages, self._catalog = config, stages, stages.catalog
        self._options = stages.context.options
        self._copies: dict[pytest.Item, list[pytest.Item]] = {}
        self._brought_along: list[pytest.Item] = []
        self._tests: dict[pytest.Item, Test] = {}

    def before_pytests_choice(self, items: list[pytest.Item]) -> None:
        tests = self._read(items)
        # Those that no path or id named are added now, so that they get a user's marks too.
        fixtures = [test.item for test in fixtures_of(tests, lambda: self._fixture_tests(tests))]
        for item in fixtures:
            item.ihook.pytest_itemcollected(item=item)
        self._brought_along = [test.item for test in self._per_gpu(self._read(fixtures))]
        tests = self._per_gpu(tests + self._read(fixtures))
        items[:] = [test.item for test in tests]
        kept = self._stages.selection.narrow(tests)
        self._keep(items, [test for test in kept if "all" not in disabled_checks(test.item)])

    def after_pytests_choice(self, items: list[pytest.Item]) -> None:
        tests = self._per_gpu(self._read(items))  # A conftest.py may have marked more.
        if self._options.debug_program:
            named = [test for test in tests if test.item not in self._brought_along]
            tests = [in_debugger(named, self._options)]
        tests = self._with_fixtures(tests)
        self._tests, items[:] = {test.item: test for test in tests}, [test.item for test in tests]
        self._keep(items, self._stages.selection.own_shard(tests, self._stages.durations))

    def finish(self, items: list[pytest.Item]) -> None:
        tests = [self._tests.get(item) or test_of(item, self._catalog) for item in items]
        tests = self._with_fixtures(tests)
        items[:] = [test.item for test in tests]
        mode = self._config.option.dist if self._options.is_parallel else "no"
        self._stages.expect([_distributed(test, mode) for test in tests])

    def _read(self, items: Iterable[pytest.Item]) -> list[Test]:
        return [test_of(item, self._catalog) for item in items]

    def _per_gpu(self, tests: list[Test]) -> list[Test]:
        """A test has the same copies however often it is asked about."""
        if not self._options.each_gpu:
            return tests
        for test in tests:
            if test.item not in self._copies and (sets := self._catalog.device_sets(test)):
                copies = self._copies[test.item] = [copy_for(test.item, each) for each in sets]
                internals.count_as_collected(self._config, len(copies) - 1)
                for copy in self._read(copies):
                    show_markers(copy.item, copy)
        return self._read(each for t in tests for each in self._copies.get(t.item, [t.item]))

    def _with_fixtures(self, tests: list[Test]) -> list[Test]:
        added = fixtures_of(tests, lambda: self._per_gpu(self._fixture_tests(tests)))
        # They are no longer to be counted as deselected.
        counts, back = internals.terminal_counts(self._config), {test.item for test in added}
        if back and (left := [item for item in counts.pop("deselected", ()) if item not in back]):
            counts["deselected"] = left
        return tests + added

    def _fixture_tests(self, tests: Sequence[Test]) -> list[Test]:
        """A test of ours may require a fixture of CTest's, whose module was not named."""
        known = self._config.stash.setdefault(FIXTURE_ITEMS, {})
        requiring = next(test.item for test in tests if test.relations and test.relations.requires)
        module, anchor = (
            requiring.getparent(pytest.Module),
            requiring.path.with_name(ANCHORS["ctest"]),
        )
        if module and anchor.is_file() and all(item.path != anchor for item in known.values()):
            list(pytest.Module.from_parent(module.parent, path=anchor).collect())
        return self._read(known.values())

    def _keep(self, items: list[pytest.Item], tests: Sequence[Test]) -> None:
        if len(tests) < len(items):
            kept = dict.fromkeys(test.item for test in tests)
            self._config.hook.pytest_deselected(items=[item for item in items if item not in kept])
            items[:] = kept


def _distributed(test: Test, mode: str) -> Test:
    """Native tests that a --dist mode would send to one worker take turns instead."""
    item: pytest.Item = test.item
    if not test.spec:
        shares = mode == "load" and internals.has_shared_fixtures(item)
        return replace(test, group=str(item.path)) if shares else test
    if mode in ("loadfile", "loadscope"):
        names = [item.parent.nodeid if item.parent and mode == "loadscope" else item.path]
    elif mode == "loadgroup":
        marks = item.iter_markers("xdist_group")
        names = [
            mark.args[0] if mark.args else mark.kwargs.get("name", "default") for mark in marks
        ]
    else:
        return test
    locks = (*test.needs.locks, *(f"--dist {name}" for name in names))
    return replace(test, needs=test.needs._replace(locks=locks))
