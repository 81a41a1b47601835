"""Which of the collected tests run: what we add to pytest's own -k, -m, --lf and --deselect."""

import os
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pytest

from rocmtest.distribute.shards import parse_shard, split
from rocmtest.engine.ordering import families, fixture_tests
from rocmtest.model import Relations
from rocmtest.plugin import extended
from rocmtest.plugin.choosing import rerun_from
from rocmtest.plugin.choosing.each_gpu import is_unnamed, on_each_gpu
from rocmtest.plugin.choosing.rules import is_never_run, rules_of
from rocmtest.plugin.choosing.tiers import labels_of_tier, tier_of
from rocmtest.plugin.debugging import choose_test_to_debug
from rocmtest.plugin.durations import durations_file, known_durations
from rocmtest.plugin.internals import is_worker, terminal_counts, worker_output
from rocmtest.plugin.native import FIXTURE_TESTS, NativeItem
from rocmtest.plugin.options import disabled_checks, label_expressions
from rocmtest.plugin.output import name_folders
from rocmtest.plugin.parallel.worker import has_only_python_tests


@dataclass
class Criteria:
    #: K and N of --shard.
    shard: tuple[int, int] | None
    #: The tests of all shards together.
    selected: Sequence[str] = ()
    #: Whether every one of those is known to skip, as disabled tests are.
    all_skip: bool = False
    #: What to say if --label leaves no test.
    known_labels: Sequence[str] = ()
    warnings: list[str] = field(default_factory=list)
    #: Why the run cannot pass with these tests.
    faults: list[str] = field(default_factory=list)


CRITERIA = pytest.StashKey[Criteria]()
#: Those of a Python test.
RELATIONS = pytest.StashKey[Relations]()


def read_criteria(config: pytest.Config) -> None:
    shard = None if config.option.shard is None else parse_shard(config.option.shard)
    config.stash[CRITERIA] = Criteria(shard)


def header(config: pytest.Config) -> list[str]:
    if not config.stash[CRITERIA].shard:
        return []
    basis, file = "count (no --durations-file)", durations_file(config)
    if config.option.durations_file:
        basis = f"the durations in {file}" if file.exists() else f"count ({file} does not exist)"
    return [f"shard {config.option.shard}, split by {basis}"]


def relations_of(item: pytest.Item) -> Relations | None:
    return item.spec.relations if isinstance(item, NativeItem) else item.stash.get(RELATIONS, None)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    if has_only_python_tests(config):
        return (yield)
    # Now as well, so that those which no path or id named get a user's marks too.
    brought_along = _add_fixture_tests(config, items, as_copies=False)
    for item in brought_along:
        item.ihook.pytest_itemcollected(item=item)
    items[:] = on_each_gpu(config, items)
    collected = list(items)
    config.stash[CRITERIA].warnings += rules_of(config).warnings(len(items))
    for unwanted in _filters(config, items):
        _deselect(config, items, unwanted)
    yield
    items[:] = on_each_gpu(config, items)  # a conftest.py may have marked more
    if config.option.rocmtest_debug_program:
        choose_test_to_debug(
            config, [i for i in items if i not in on_each_gpu(config, brought_along)]
        )
    _take_back(config, _add_fixture_tests(config, items))
    name_folders(dict.fromkeys([*collected, *items]))
    selected = config.stash[CRITERIA].selected = [item.nodeid for item in items]
    if is_worker(config):
        worker_output(config)["rocmtest.selected"] = selected
    if shard := config.stash[CRITERIA].shard:
        config.stash[CRITERIA].all_skip = all(map(is_never_run, items))
        # Never the cache: each machine's differs, and changes as other shards finish.
        durations = known_durations(config) if config.option.durations_file else {}
        shard_of = split(selected, shard[1], durations, families(list(map(relations_of, items))))
        _deselect(config, items, lambda item: shard_of[item.nodeid] != shard[0])


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_finish(session: pytest.Session) -> Generator[None]:
    """--lf chooses after all of the above."""
    _take_back(session.config, _add_fixture_tests(session.config, session.items))
    yield


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if selected := worker_output(node).get("rocmtest.selected"):
        node.config.stash[CRITERIA].selected = selected


def _filters(
    config: pytest.Config, items: Sequence[pytest.Item]
) -> Generator[Callable[[pytest.Item], object]]:
    """Each is true of the tests that it leaves out."""
    option = config.option
    if tier := tier_of(config):
        if tier.file:
            yield _is_left_out
        present = {label for item in items for label in _labels(item)}
        needed = labels_of_tier(
            tier, present, is_certain=bool(items) and not any(map(_stands_in, items))
        )
        yield lambda item: not (needed.fit(_labels(item)) or _stands_in(item))
        if not items:
            names = " and ".join(needed.wanted)
            config.stash[CRITERIA].warnings.append(f"No test is left in the tier {names}")
    yield _is_left_out
    if option.rocmtest_gtest_filter is not None:
        yield lambda item: not (isinstance(item, NativeItem) and item.kind.OBEYS_GTEST_FILTER)
        if not items:
            config.stash[CRITERIA].warnings.append("--gtest-filter selects no GoogleTest case")
    if option.rocmtest_each_gpu:
        yield is_unnamed
    if option.ci_mode:
        yield lambda item: "all" in disabled_checks(item)
    if not config.stash[extended.WANTED]:
        yield lambda item: any(mark.name in extended.MARKERS for mark in item.iter_markers())
    if not (option.performance or "performance" in option.markexpr):
        named = {argument.partition("::")[2] for argument in config.args}
        yield lambda item: _is_performance_root(item) and item.name not in named
    if (tests := config.stash.get(rerun_from.TESTS, None)) is not None:
        chosen, config.stash[CRITERIA].faults = rerun_from.choose(tests, items)
        if not tests:
            config.stash[CRITERIA].warnings.append("--rerun-from: no test failed in that run")
        yield lambda item: item not in chosen
    if option.rocmtest_label or option.rocmtest_exclude_label:
        labels = {label for item in items for label in _labels(item)}
        config.stash[CRITERIA].known_labels = sorted(labels)
    if wanted := label_expressions(config, "--label"):
        yield lambda item: not (_has_labels(item, wanted) or _stands_in(item))
    if excluded := label_expressions(config, "--exclude-label"):
        yield lambda item: _has_labels(item, excluded)


def _is_performance_root(item: pytest.Item) -> bool:
    return isinstance(item, NativeItem) and item.spec.markers == ("hit", "performance")


def _is_left_out(item: pytest.Item) -> bool:
    return isinstance(item, NativeItem) and item.spec.left_out


def _stands_in(item: pytest.Item) -> bool:
    return isinstance(item, NativeItem) and item.spec.stands_in


def _labels(item: pytest.Item) -> Sequence[str]:
    return item.spec.labels if isinstance(item, NativeItem) else ()


def _has_labels(item: pytest.Item, expressions: Sequence[Any]) -> bool:
    """As in CTest, every one of them must match some label."""
    labels = list(map(os.fsencode, _labels(item)))
    return all(any(map(expression.search, labels)) for expression in expressions)


def _deselect(
    config: pytest.Config, items: list[pytest.Item], unwanted: Callable[[pytest.Item], object]
) -> None:
    if dropped := dict.fromkeys(filter(unwanted, items)):
        config.hook.pytest_deselected(items=list(dropped))
        items[:] = [item for item in items if item not in dropped]


def _add_fixture_tests(
    config: pytest.Config, items: list[pytest.Item], *, as_copies: bool = True
) -> list[pytest.Item]:
    """As in CTest, a test brings along those that set up and clean up its fixtures."""
    requiring = [item for item in items if (each := relations_of(item)) and each.requires]
    if not requiring:
        return []
    present = {item.nodeid for item in items}
    _collect_ctest_fixtures(requiring[0])
    candidates = list(config.stash[FIXTURE_TESTS].values())
    needed = fixture_tests(list(map(relations_of, requiring)), list(map(relations_of, candidates)))
    added: list[pytest.Item]
    added = [candidates[index] for index in needed]
    added = [
        item
        for item in (on_each_gpu(config, added) if as_copies else added)
        if item.nodeid not in present
    ]
    items += added
    return added


def _collect_ctest_fixtures(requiring: pytest.Item) -> None:
    """A test of ours may require a fixture of CTest's, whose module was not named."""
    module, known = requiring.getparent(pytest.Module), requiring.config.stash[FIXTURE_TESTS]
    anchor = requiring.path.with_name("test_ctest.py")
    if module and anchor.is_file() and all(item.path != anchor for item in known.values()):
        list(pytest.Module.from_parent(module.parent, path=anchor).collect())


def _take_back(config: pytest.Config, added: Sequence[pytest.Item]) -> None:
    """They are no longer to be counted as deselected."""
    counts, back = terminal_counts(config), set(added)
    if back and (left := [item for item in counts.pop("deselected", ()) if item not in back]):
        counts["deselected"] = left
