"""The run's pool of devices and slots, and what a lease means for the test that holds it."""

import contextlib
import os
from collections.abc import Iterator

import pytest

from rocmtest.engine.devices import confining_variables
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Lease, Pool
from rocmtest.model import Needs
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.needs import Marks, needs_of

RETIRED = "too few GPUs are left for this test: sick ones were retired"
#: How many tests run at once, if that is more than one.
SLOTS = pytest.StashKey[int]()
#: On a Python test, for as long as it holds one.
LEASE = pytest.StashKey[Lease]()
#: On a test that the config file gives some.
VARIABLES = pytest.StashKey[dict[str, str]]()
#: On a test that --each-gpu has made for these devices.
PINNED = pytest.StashKey[tuple[str, ...]]()
_POOL = pytest.StashKey[Pool]()


def pool_of(config: pytest.Config) -> Pool:
    if _POOL not in config.stash:
        locks = Locks(context_of(config).settings.lock_dir)
        config.add_cleanup(locks.close)
        config.stash[_POOL] = Pool(
            gpu_support_of(config).devices,
            locks,
            slots=config.stash.get(SLOTS, 1),
            tests_per_gpu=config.option.tests_per_gpu,
            heavy_slots=config.option.heavy_slots,
        )
    return config.stash[_POOL]


def try_lock_folder(config: pytest.Config) -> None:
    """So that one which cannot be used shows before the first test."""
    if is_worker(config) or config.option.collectonly:
        return
    if lease := pool_of(config).acquire(Needs()):
        pool_of(config).release(lease)


def needs_here(item: pytest.Item, marks: Marks) -> Needs:
    """A test that will be skipped, or will use the CPU for a GPU, waits for no device."""
    needs, support = needs_of(item, marks), gpu_support_of(item.config)
    if "skip" in marks or support.shortfall(needs.gpus):
        return Needs()
    if PINNED in item.stash:
        return needs._replace(devices=item.stash[PINNED])
    return needs if support.devices else needs._replace(gpus=0)


def variables_of(config: pytest.Config, lease: Lease) -> dict[str, str]:
    if not lease.devices:
        return {}
    return confining_variables(context_of(config).tree.platform, lease.devices)


def _as_for_a_program(config: pytest.Config, lease: Lease) -> dict[str, str]:
    if not lease.devices:
        return {}
    runtime = context_of(config).runtime
    return {**runtime.variables, **variables_of(config, lease), **runtime.search_lists(os.environ)}


@contextlib.contextmanager
def holding(item: pytest.Item, lease: Lease) -> Iterator[None]:
    """Our own environment changes too, for a Python test that uses the GPU by its own means."""
    item.stash[LEASE] = lease
    try:
        with pytest.MonkeyPatch.context() as patch:
            variables = _as_for_a_program(item.config, lease) | item.stash.get(VARIABLES, {})
            for name, value in variables.items():
                patch.setenv(name, value)
            yield
    finally:
        del item.stash[LEASE]
