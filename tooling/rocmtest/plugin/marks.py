"""Makes a test of the run from a pytest item and its marks, and shows pytest what the run adds."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pytest

from rocmtest.model import Expectation, Relations, pinned_id, split_pinned
from rocmtest.plugin import internals
from rocmtest.plugin.context import state_of
from rocmtest.plugin.native import NativeItem
from rocmtest.run.catalog import Catalog
from rocmtest.run.python.link import Place
from rocmtest.run.tests import Reruns, Test, folder_name, in_turns

#: A plugin sets these two on a Python test to say more than its marks can.
RELATIONS = pytest.StashKey[Relations]()
FOLDER_NAME = pytest.StashKey[str]()
#: This is set on a copy that --each-gpu has made, and has its devices.
PINNED = pytest.StashKey[tuple[str, ...]]()
#: This has the marks that we have made, by their name and argument, and the ids of those objects.
_OURS = pytest.StashKey[tuple[dict[tuple[str, Any], pytest.MarkDecorator], set[int]]]()


def test_of(item: pytest.Item, catalog: Catalog) -> Test:
    """Makes a test from an item. An entry of the config file overrides a mark."""
    devices = item.stash.get(PINNED, ())
    name, test_id = (split_pinned(x)[0] if devices else x for x in (item.name, item.nodeid))
    if isinstance(item, NativeItem):
        test = replace(catalog.native(item.spec, "", item.path), id=test_id, item=item)
    else:
        owner, relations = item.getparent(pytest.Class), item.stash.get(RELATIONS, None)
        folder = item.stash.get(FOLDER_NAME, "") or folder_name(
            f"{owner.name}__{name}" if owner else name
        )
        test = Test(test_id, item.path, relations=relations, folder=folder, item=item)
    markers = markers_of(item)
    test = _with_policy(test.with_markers(markers), internals.reruns_of(item), markers.get("skip"))
    test = catalog.with_policy(test)
    test = catalog.copy_for(test, devices) if devices else test
    option = vars(item.config.option)
    if option.get("force_reruns") is not None:
        test = _with_policy(test, internals.reruns_of(item), None)
    return (
        replace(test, policy=test.policy._replace(expect=None)) if option.get("runxfail") else test
    )


def _with_policy(test: Test, reruns: Reruns | None, skip: str | None) -> Test:
    if reruns is None and skip is None:
        return test
    policy = test.policy
    changed = policy._replace(reruns=reruns or policy.reruns, skip=skip or policy.skip)
    return replace(test, policy=changed)


def markers_of(item: pytest.Item) -> dict[str, Any]:
    """Returns the closest mark of each name, with the argument that the run takes from it."""
    ours = _ours(item.config)[1]
    marks = [mark for mark in item.iter_markers() if id(mark) not in ours]
    return {mark.name: argument_of(mark) for mark in reversed(marks)}


def has_our_mark(item: pytest.Item, name: str) -> bool:
    """Says whether the closest mark of that name comes from the config file."""
    return id(item.get_closest_marker(name)) in _ours(item.config)[1]


def argument_of(mark: pytest.Mark) -> Any:
    match mark.name:
        case "multi_gpu":
            return mark.args[0] if mark.args else mark.kwargs.get("n")
        case "gpu_memory":
            return mark.args[0] if mark.args else mark.kwargs.get("amount")
        case "timeout":
            given = [*mark.args, *map(mark.kwargs.get, ("seconds", "timeout"))]
            return next(filter(None, given), None)
        case "skip":
            return str(
                next(iter(mark.args), "") or mark.kwargs.get("reason") or "unconditional skip"
            )
    return None


def expectation_of(item: pytest.Item, xfail: Any) -> Expectation:
    """Makes an expectation from an `xfail` mark that pytest has evaluated."""
    endings = (mark.kwargs.get("ending") for mark in item.iter_markers("xfail"))
    return Expectation(xfail.reason, str(next(filter(None, endings), "")), xfail.strict)


def show_markers(item: pytest.Item, test: Test) -> None:
    """Adds the markers of the test's kind and config file to its item, for -m and for hooks."""
    own = {mark.name: argument_of(mark) for mark in reversed(list(item.iter_markers()))}
    skip = {} if test.policy.skip is None else {"skip": test.policy.skip}
    for name, argument in {**test.all_markers, **skip}.items():
        if name not in own or argument not in (None, own[name]):
            item.add_marker(_mark(item.config, name, argument), append=False)


def _mark(config: pytest.Config, name: str, argument: Any) -> pytest.MarkDecorator:
    made, identities = _ours(config)
    if (name, argument) not in made:
        if not any(line.split(":")[0].split("(")[0] == name for line in config.getini("markers")):
            config.addinivalue_line("markers", f"{name}: given to a test by name")
        mark: pytest.MarkDecorator = getattr(pytest.mark, name)
        made[name, argument] = mark if argument is None else mark.with_args(argument)
        identities.add(id(made[name, argument].mark))
    return made[name, argument]


def _ours(config: pytest.Config) -> tuple[dict[tuple[str, Any], pytest.MarkDecorator], set[int]]:
    return config.stash.setdefault(_OURS, ({}, set()))


def for_a_worker(test: Test, mode: str) -> Test:
    """Returns a Python test without its item, in the group that this --dist mode gives it."""
    item: pytest.Item = test.item
    chain = item.listchain()
    module = next((at for at, node in enumerate(chain) if isinstance(node, pytest.Module)), None)
    top = None if module is None else chain[module + 1]
    name = getattr(top, "originalname", top.name) if top else ""
    # A plugin may have given the item a name that the module does not have.
    is_its_name = top and hasattr(chain[module or 0].obj, name)  # type: ignore[attr-defined]
    scopes = tuple(node.nodeid for node in chain[:-1])
    place, shares = (
        Place(
            scopes, name if is_its_name else "", item.location, internals.is_skipped_at_import(item)
        ),
        mode == "load",
    )
    group = str(item.path) if shares and internals.has_shared_fixtures(item) else ""
    return replace(in_turns(replace(test, group=group), dist_groups(item, mode)), item=place)


def dist_groups(item: pytest.Item, mode: str) -> list[str]:
    """Returns the item's groups. The --dist mode sends all tests of a group to one worker."""
    if mode == "loadgroup":
        marks = item.iter_markers("xdist_group")
        return [str(m.args[0] if m.args else m.kwargs.get("name", "default")) for m in marks]
    if mode == "loadscope" and item.parent:
        return [item.parent.nodeid]
    return [str(item.path)] if mode == "loadfile" else []


class Copies:
    """Makes the copies of items for --each-gpu, and remembers them so that each is made once."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.originals: dict[pytest.Item, list[pytest.Item]] = {}

    def per_gpu(self, items: Iterable[pytest.Item]) -> list[pytest.Item]:
        state, items = state_of(self._config), list(items)
        if not state.options.each_gpu:
            return items
        for item in (item for item in items if item not in self.originals):
            if sets := state.catalog.device_sets(test_of(item, state.catalog)):
                copies = self.originals[item] = [copy_for(item, each) for each in sets]
                internals.count_as_collected(self._config, len(copies) - 1)
                for copy in copies:
                    show_markers(copy, test_of(copy, state.catalog))
        return [each for item in items for each in self.originals.get(item, [item])]


def copy_for(item: pytest.Item, devices: tuple[str, ...]) -> pytest.Item:
    copy = internals.renamed_copy(item, pinned_id(item.name, devices))
    copy.stash[PINNED] = devices
    return copy
