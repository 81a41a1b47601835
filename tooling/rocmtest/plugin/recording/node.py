"""What a run finds of the machine itself: which GPUs it has, and whether they are healthy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pytest

from rocmtest.engine.devices import pool_devices
from rocmtest.model import Result
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.option_names import add_option
from rocmtest.plugin.recording.kernel_log import driver_watch_of
from rocmtest.plugin.requirements import is_required
from rocmtest.system.gpu import Gpu

if TYPE_CHECKING:
    from rocmtest.system.node_check import NodeCheck


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "run each test of one GPU on every device, and each of two on every pair"
    add_option(parser, "--each-gpu", action="store_true", help=text)
    text = "fail unless the machine has just these, as in 8xgfx942"
    add_option(parser, "--expect-gpus", metavar="GPUS", help=text)
    text = "accept a node although some of its error counters cannot be read"
    add_option(parser, "--allow-unread-counters", action="store_true", help=text)
    text = "accept a node although the kernel's log cannot be read"
    add_option(parser, "--allow-unread-kernel-log", action="store_true", help=text)


def labels_here(config: pytest.Config) -> tuple[str, ...]:
    """Of every visible GPU, whether or not tests are given it."""
    devices = (*pool_devices(_visible(config), None), *gpu_support_of(config).devices)
    return tuple(dict.fromkeys(device.label for device in devices))


def _visible(config: pytest.Config) -> list[Gpu]:
    return [gpu for gpu in context_of(config).machine.gpus if not gpu.spare]


class NodeWatch:
    """Made before the first test."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._driver = config, driver_watch_of(config)
        self._own_faults: list[str] = []
        self._own_warnings: list[str] = []
        self._check: NodeCheck | None = None
        if config.option.rocmtest_expect_gpus is not None:
            from rocmtest.system.expectation import difference

            self._own_faults += filter(
                None, [difference(config.option.rocmtest_expect_gpus, _visible(config))]
            )
        if config.option.rocmtest_each_gpu:
            self._check = self._start_check()
            self._note_gpus_left_out()

    @property
    def known_faults(self) -> list[str]:
        """What fails the run, whatever its tests do."""
        return [*self._own_faults, *(self._check.faults if self._check else ())]

    @property
    def warnings(self) -> list[str]:
        return [*(self._check.warnings if self._check else ()), *self._own_warnings]

    def faults(self, results: Sequence[Result]) -> list[str]:
        """After the last test."""
        if self._check:
            self._check.finish(results)
        self._driver.catch_up()
        self._own_warnings += self._driver.lines_of_no_test()
        return self.known_faults

    def _start_check(self) -> "NodeCheck":
        from rocmtest.system.node_check import NodeCheck, Strictness

        config, support = self._config, gpu_support_of(self._config)
        strictness = Strictness(
            is_required(config, "hardware"),
            config.option.rocmtest_allow_unread_counters,
            config.option.rocmtest_allow_unread_kernel_log,
        )
        labels, settings = [each.label for each in support.devices], context_of(config).settings
        return NodeCheck(support.gpus, labels, settings, self._driver, strictness)

    def _note_gpus_left_out(self) -> None:
        tested = {device.label for device in gpu_support_of(self._config).devices}
        others = [label for label in labels_here(self._config) if label not in tested]
        if others and tested and self._config.option.gpu_pool is None:
            self._own_faults.append(f"--each-gpu: the binaries do not suit GPU {', '.join(others)}")
