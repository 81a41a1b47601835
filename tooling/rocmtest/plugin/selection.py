"""Lets the run select among pytest's items, before and after pytest's own -k, -m and --lf."""

from collections.abc import Generator, Iterable, Sequence
from types import SimpleNamespace

import pytest

from rocmtest.model import ANCHORS
from rocmtest.plugin import internals
from rocmtest.plugin.collector import Found
from rocmtest.plugin.context import refusing, state_of
from rocmtest.plugin.marks import Copies, dist_groups, for_a_worker, show_markers, test_of
from rocmtest.plugin.native import FIXTURE_ITEMS, NativeItem
from rocmtest.plugin.options import disabled_checks
from rocmtest.plugin.placement import why_in_this_process
from rocmtest.run.python.birth import wants_a_worker
from rocmtest.run.python.link import Place
from rocmtest.run.rerun_from import last_failed
from rocmtest.run.selection import fixtures_of, in_debugger
from rocmtest.run.stages import Stages
from rocmtest.run.tests import Test, in_turns

_IMPLY_GPU = ("multi_gpu", "gpu_memory")
_CHOOSER = pytest.StashKey["_Chooser"]()


@pytest.hookimpl(tryfirst=True)
def pytest_itemcollected(item: pytest.Item) -> None:
    state = state_of(item.config)
    is_asked_for = state.options.gpus and "gpu" in state.options.markexpr
    implies_gpu = is_asked_for or any(mark.name in _IMPLY_GPU for mark in item.iter_markers())
    if isinstance(item, NativeItem) or state.catalog.rules or implies_gpu:
        with refusing():
            show_markers(item, test_of(item, state.catalog))


@pytest.hookimpl(tryfirst=True)
def pytest_collection(session: pytest.Session) -> bool | None:
    """Skips pytest's collection if a worker has found all tests.

    The user's hooks would otherwise be shown an empty list.
    """
    config, state = session.config, state_of(session.config)
    if config.args or not (state.stages and state.found):
        return None
    chooser, session.items = _Chooser(config, state.stages), []
    with refusing():
        for step in (chooser.before_pytests_choice, chooser.after_pytests_choice, chooser.finish):
            step(session.items)
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal.pytest_collection_finish(session)
    return True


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
    """Finishes the selection. This is a separate step, because --lf acts after all other hooks."""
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
        self._copies, self._found = Copies(config), state_of(config).found or Found()
        self._brought_along: list[pytest.Item] = []
        self._tests: dict[pytest.Item, Test] = {}
        #: The Python tests that a worker has collected, and that are still selected.
        self._elsewhere: list[Test] = []

    def before_pytests_choice(self, items: list[pytest.Item]) -> None:
        tests = self._read(items)
        # Fixture tests that no path or id named are added now, so that they get a user's marks too.
        fixtures = [test.item for test in fixtures_of(tests, lambda: self._fixture_tests(tests))]
        for item in fixtures:
            item.ihook.pytest_itemcollected(item=item)
        self._brought_along = self._copies.per_gpu(fixtures)
        tests = self._per_gpu(tests + self._read(fixtures))
        items[:] = [test.item for test in tests]
        kept = self._set_others_aside(
            self._stages.selection.narrow([*tests, *self._found.all_tests()])
        )
        self._keep(items, [test for test in kept if "all" not in disabled_checks(test.item)])

    def after_pytests_choice(self, items: list[pytest.Item]) -> None:
        tests = self._per_gpu(self._read(items))  # A conftest.py may have marked more.
        if self._options.debug_program:
            named = [test for test in tests if test.item not in self._brought_along]
            tests = [in_debugger([*named, *self._elsewhere], self._options)]
        tests = self._with_fixtures(tests)
        self._tests, items[:] = {test.item: test for test in tests}, [test.item for test in tests]
        shard = self._stages.selection.own_shard(tests + self._elsewhere, self._stages.durations)
        self._keep(items, self._set_others_aside(shard))

    def finish(self, items: list[pytest.Item]) -> None:
        tests = [self._tests.get(item) or test_of(item, self._catalog) for item in items]
        # pytest would run all of its own tests if none of those had failed.
        if self._options.lf and self._elsewhere:
            tests = self._set_others_aside(last_failed(self._config.cache, tests + self._elsewhere))
        tests = self._with_fixtures(tests)
        items[:] = [test.item for test in tests]
        if left_out := len(self._found.tests) + len(self._found.deselected) - len(self._elsewhere):
            internals.terminal_counts(self._config).setdefault("deselected", []).extend(
                [SimpleNamespace(nodeid="")] * left_out
            )
        mode = self._config.option.dist if self._options.is_parallel else "no"
        has_workers = self._has_workers([test for test in tests if not test.spec])
        tests = [*(_distributed(test, mode, has_workers) for test in tests), *self._elsewhere]
        if scope_of := state_of(self._config).scope_of:
            tests = [in_turns(test, [scope_of(test.id)]) for test in tests]
        self._stages.expect(tests)

    def _set_others_aside(self, tests: Sequence[Test]) -> list[Test]:
        """Returns the tests that have an item in this process, and sets the others aside."""
        self._elsewhere = [test for test in tests if isinstance(test.item, Place)]
        return [test for test in tests if isinstance(test.item, pytest.Item)]

    def _has_workers(self, python_tests: Sequence[Test]) -> bool:
        config = self._config
        if not self._options.keeps_records or why_in_this_process(config, vars(config.option)):
            return False
        return state_of(config).found is not None or any(map(wants_a_worker, python_tests))

    def _read(self, items: Iterable[pytest.Item]) -> list[Test]:
        return [test_of(item, self._catalog) for item in items]

    def _per_gpu(self, tests: list[Test]) -> list[Test]:
        if not self._options.each_gpu:
            return tests
        return self._read(self._copies.per_gpu(test.item for test in tests))

    def _with_fixtures(self, tests: list[Test]) -> list[Test]:
        added = fixtures_of(tests, lambda: self._per_gpu(self._fixture_tests(tests)))
        # The tests that were put back must not be counted as deselected.
        counts, back = internals.terminal_counts(self._config), {test.item for test in added}
        if back and (left := [item for item in counts.pop("deselected", ()) if item not in back]):
            counts["deselected"] = left
        return tests + added

    def _fixture_tests(self, tests: Sequence[Test]) -> list[Test]:
        """Returns the fixture tests.

        CTest's are collected too, even if their module was not named.
        """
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


def _distributed(test: Test, mode: str, has_workers: bool) -> Test:
    """Applies the --dist mode. Native tests that it would send to one worker take turns instead."""
    if test.spec:
        return in_turns(test, dist_groups(test.item, mode))
    return for_a_worker(test, mode) if has_workers else test
