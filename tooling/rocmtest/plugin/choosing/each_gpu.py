"""`--each-gpu`: a test of one GPU runs on each device, and a test of two on each pair."""

import itertools
from collections.abc import Iterable, Mapping

import pytest

from rocmtest.model import pinned_id, split_pinned
from rocmtest.plugin import internals
from rocmtest.plugin.choosing.excuses import excuses_of
from rocmtest.plugin.choosing.rules import apply_rules
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import PINNED
from rocmtest.plugin.needs import marks_of, needs_of

_COPIES = pytest.StashKey[dict[pytest.Item, list[pytest.Item]]]()
_NAMED = pytest.StashKey[set[tuple[str, tuple[str, ...]]]]()
#: Of the latest Python test in this process.
_LAST_DEVICES = pytest.StashKey[tuple[str, ...]]()


def check_options(config: pytest.Config) -> None:
    support = gpu_support_of(config)
    if config.option.shard is not None:
        raise pytest.UsageError("--each-gpu tests one machine, and cannot be split by --shard")
    if not (support.devices or support.refusal):
        raise pytest.UsageError(f"--each-gpu has no GPU to run on: {support.description}")


def take_devices_from_ids(config: pytest.Config) -> None:
    """pytest collects the test itself, and `is_unnamed` then leaves out its other devices."""
    named = [split_pinned(argument) for argument in config.args]
    if not config.option.rocmtest_each_gpu and any(devices for _, devices in named):
        raise pytest.UsageError("a test's name has @gpu only with --each-gpu")
    config.args = list(dict.fromkeys(test for test, _ in named))
    config.stash[_NAMED] = {(test.partition("::")[2], own) for test, own in named if own}


def is_unnamed(item: pytest.Item) -> bool:
    named, (test, devices) = item.config.stash[_NAMED], split_pinned(item.nodeid)
    wanted = [own for name, own in named if name == test.partition("::")[2]]
    return bool(wanted) and devices not in wanted


def on_each_gpu(config: pytest.Config, items: Iterable[pytest.Item]) -> list[pytest.Item]:
    """A test has the same copies however often it is asked about."""
    if not config.option.rocmtest_each_gpu:
        return list(items)
    support, made = gpu_support_of(config), config.stash.setdefault(_COPIES, {})
    labels, expanded = [device.label for device in support.devices], []
    for item in items:
        wanted = 0 if PINNED in item.stash else needs_of(item, marks_of(item)).gpus
        if wanted in (1, 2) and wanted <= support.most_at_once and item not in made:
            made[item] = [_pinned(item, each) for each in itertools.combinations(labels, wanted)]
            internals.count_as_collected(config, len(made[item]) - 1)
        expanded += made.get(item, [item])
    return expanded


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> None:
    """What a fixture has made on one device says nothing about another."""
    devices = item.stash.get(PINNED, ())
    if devices != item.config.stash.get(_LAST_DEVICES, ()):
        item.config.stash[_LAST_DEVICES] = devices
        internals.tear_down_all_but_for(item.session, None)


def copy_for(test: str, collected: Mapping[str | None, list[pytest.Item]]) -> list[pytest.Item]:
    """In a worker: the item with this id, made as the controller made it."""
    original, devices = split_pinned(test)
    return [_pinned(item, devices) for item in collected.get(original, [])[:1] if devices]


def _pinned(item: pytest.Item, devices: tuple[str, ...]) -> pytest.Item:
    twin = internals.renamed_copy(item, pinned_id(item.name, devices))
    twin.stash[PINNED] = devices
    if excuse := excuses_of(item.config).get(item.nodeid):
        excuses_of(item.config)[twin.nodeid] = excuse
    apply_rules(twin, apart_from_those_of=item.nodeid)
    return twin
