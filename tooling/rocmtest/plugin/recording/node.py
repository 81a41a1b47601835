"""What a run finds of the machine itself: which GPUs it has, and whether their errors rose."""

from collections.abc import Iterator, Sequence

import pytest

from rocmtest.engine.devices import pool_devices
from rocmtest.model import Outcome, Result, naming, split_pinned
from rocmtest.plugin.context import context_of
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.plugin.option_names import add_option
from rocmtest.system.gpu import Gpu


def pytest_addoption(parser: pytest.Parser) -> None:
    text = "run each test of one GPU on every device, and each of two on every pair"
    add_option(parser, "--each-gpu", action="store_true", help=text)
    text = "fail unless the machine has just these, as in 8xgfx942"
    add_option(parser, "--expect-gpus", metavar="GPUS", help=text)


def labels_here(config: pytest.Config) -> tuple[str, ...]:
    """Of every visible GPU, whether or not tests are given it."""
    devices = (*pool_devices(_visible(config), None), *gpu_support_of(config).devices)
    return tuple(dict.fromkeys(device.label for device in devices))


def _visible(config: pytest.Config) -> list[Gpu]:
    return [gpu for gpu in context_of(config).machine.gpus if not gpu.spare]


class NodeWatch:
    """Made before the first test."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._settings = config, context_of(config).settings
        #: What fails the run before any test has.
        self.known_faults: list[str] = []
        #: The counters that cannot be read.
        self.warnings: list[str] = []
        if config.option.rocmtest_expect_gpus is not None:
            from rocmtest.system.expectation import difference

            self.known_faults += filter(
                None, [difference(config.option.rocmtest_expect_gpus, _visible(config))]
            )
        if config.option.rocmtest_each_gpu:
            self._note_counters()
            self._note_gpus_left_out()

    def faults(self, results: Sequence[Result]) -> Iterator[str]:
        """After the last test."""
        yield from self.known_faults
        if self._config.option.rocmtest_each_gpu:
            from rocmtest.system.counters import read_counters, rises

            yield from self._untested(results)
            for gpu, before in self._counters.items():
                after = read_counters(gpu, self._settings) if before else {}
                yield from (f"GPU {gpu.label}: {rise}" for rise in rises(before, after))

    def _untested(self, results: Sequence[Result]) -> Iterator[str]:
        ran = [result for result in results if result.outcome is not Outcome.SKIPPED]
        used = {label for result in ran for each in result.attempts for label in each.devices}
        devices = gpu_support_of(self._config).devices
        if devices and not used:
            yield "--each-gpu: no test used a GPU; --gpus 1 gives one to tests that ask for none"
        elsewhere = {split_pinned(result.id)[0] for result in ran}
        skipped = (r for r in results if r.outcome is Outcome.SKIPPED and not r.is_excused)
        odd = [
            r.id
            for r in skipped
            if len(split_pinned(r.id)[1]) == 1 and split_pinned(r.id)[0] in elsewhere
        ]
        yield from naming("--each-gpu: these skipped, though they ran on other devices", odd)

    def _note_counters(self) -> None:
        from rocmtest.system.counters import ECC, LINK, read_counters

        support = gpu_support_of(self._config)
        self._counters = {gpu: read_counters(gpu, self._settings) for gpu in support.gpus}
        for kind in (ECC, LINK):
            read = {g.label for g, own in self._counters.items() if kind in dict(own.keys())}
            if unread := [each.label for each in support.devices if each.label not in read]:
                self.warnings.append(
                    f"The {kind} error counters of GPU {', '.join(unread)} cannot be read"
                )

    def _note_gpus_left_out(self) -> None:
        tested = {device.label for device in gpu_support_of(self._config).devices}
        others = [label for label in labels_here(self._config) if label not in tested]
        if others and tested and self._config.option.gpu_pool is None:
            self.known_faults.append(
                f"--each-gpu: the binaries do not suit GPU {', '.join(others)}"
            )
