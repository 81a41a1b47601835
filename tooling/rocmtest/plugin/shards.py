"""`--shard K/N`, and the list of all selected tests by which shards are later checked."""

from collections.abc import Generator
from typing import Any

import pytest

from rocmtest.config.rules import SchedulingError
from rocmtest.distribute.shards import parse_shard, split
from rocmtest.plugin.context import is_worker
from rocmtest.plugin.durations import durations_file, known_durations

SHARD = pytest.StashKey[tuple[int, int]]()
#: The tests of all shards together.
SELECTED = pytest.StashKey[list[str]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--shard", metavar="K/N", help="run the Kth of N parts, balanced by --durations-file"
    )


def pytest_configure(config: pytest.Config) -> None:
    if config.option.shard is None:
        return
    try:
        config.stash[SHARD] = parse_shard(config.option.shard)
    except SchedulingError as error:
        raise pytest.UsageError(str(error)) from error


def pytest_report_header(config: pytest.Config) -> list[str]:
    if SHARD not in config.stash:
        return []
    timed = config.option.durations_file and durations_file(config).exists()
    basis = f"the durations in {durations_file(config)}" if timed else "count (no --durations-file)"
    return [f"shard {config.option.shard}, split by {basis}"]


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_collection_modifyitems(
    config: pytest.Config, items: list[pytest.Item]
) -> Generator[None]:
    yield
    selected = config.stash[SELECTED] = [item.nodeid for item in items]
    if is_worker(config):
        vars(config)["workeroutput"]["rocmtest.selected"] = selected
    if SHARD in config.stash:
        number, count = config.stash[SHARD]
        # Never the cache: each machine's differs, and changes as other shards finish.
        durations = known_durations(config) if config.option.durations_file else {}
        shard_of = split(selected, count, durations)
        config.hook.pytest_deselected(items=[i for i in items if shard_of[i.nodeid] != number])
        items[:] = [item for item in items if shard_of[item.nodeid] == number]


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    if selected := getattr(node, "workeroutput", {}).get("rocmtest.selected"):
        node.config.stash[SELECTED] = selected
