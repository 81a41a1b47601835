"""`--each-gpu`: a test of one GPU runs on each device, and a test of two on each pair."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

import pytest

from rocmtest.model import pinned_id, split_pinned
from rocmtest.plugin import internals
from rocmtest.plugin.excuses import excuses_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.leases import PINNED
from rocmtest.plugin.needs import marks_of, needs_of


def check_options(config: pytest.Config) -> None:
    support = gpu_support_of(config)
    if config.option.shard is not None:
        raise pytest.UsageError("--each-gpu tests one machine, and cannot be split by --shard")
    if not (support.devices or support.refusal):
        raise pytest.UsageError(f"--each-gpu has no GPU to run on: {support.description}")


def on_each_gpu(config: pytest.Config, items: Sequence[pytest.Item]) -> Iterator[pytest.Item]:
    support = gpu_support_of(config)
    labels = [device.label for device in support.devices]
    for item in items:
        wanted = needs_of(item, marks_of(item)).gpus
        if wanted in (1, 2) and wanted <= support.most_at_once:
            yield from (_pinned(item, each) for each in itertools.combinations(labels, wanted))
        else:
            yield item


def copy_for(test: str, collected: Mapping[str | None, list[pytest.Item]]) -> list[pytest.Item]:
    """In a worker: the item with this id, made as the controller made it."""
    original, devices = split_pinned(test)
    return [_pinned(item, devices) for item in collected.get(original, [])[:1] if devices]


def _pinned(item: pytest.Item, devices: tuple[str, ...]) -> pytest.Item:
    twin = internals.renamed_copy(item, pinned_id(item.name, devices))
    twin.stash[PINNED] = devices
    if excuse := excuses_of(item.config).get(item.nodeid):
        excuses_of(item.config)[twin.nodeid] = excuse
    return twin
