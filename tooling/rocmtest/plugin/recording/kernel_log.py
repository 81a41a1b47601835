"""Attaches what a GPU's driver logs to the tests that may have caused it."""

import pytest

from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.system.driver_watch import DriverWatch

_WATCH = pytest.StashKey[DriverWatch]()


def driver_watch_of(config: pytest.Config) -> DriverWatch:
    if _WATCH not in config.stash:
        support, with_past = gpu_support_of(config), config.option.rocmtest_each_gpu
        labels = [device.label for device in support.devices]
        config.stash[_WATCH] = DriverWatch(support.gpus, labels, with_past=with_past)
        config.add_cleanup(config.stash[_WATCH].close)
    return config.stash[_WATCH]


#: As the recorder calls it.
KernelWatch = driver_watch_of
