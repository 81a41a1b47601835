"""Attaches what a GPU's driver logs to the tests that held that device."""

from dataclasses import replace

import pytest

from rocmtest.model import Result
from rocmtest.plugin.gpu import gpu_support_of
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.kernel_log import KernelLog


class KernelWatch:
    def __init__(self, config: pytest.Config) -> None:
        support = gpu_support_of(config)
        self._addresses = {gpu.label: gpu.bdf or "" for gpu in support.gpus}
        self._log, self._why_not = None, ""
        #: For the summary, once a GPU test has failed without it.
        self.lack = ""
        if support.devices and not (WINDOWS or any(gpu.emulated for gpu in support.gpus)):
            try:
                self._log = KernelLog()
                config.add_cleanup(self._log.close)
            except OSError as error:
                self._why_not = f"The kernel's log, which has GPU faults, cannot be read: {error}"

    def catch_up(self) -> None:
        if self._log:
            self._log.catch_up()

    def with_its_lines(self, result: Result) -> Result:
        attempts = [attempt for attempt in result.attempts if attempt.devices]
        if not (attempts and self._log):
            self.lack = self.lack or (self._why_not if attempts and result.outcome.is_bad else "")
            return result
        self._log.catch_up()
        lines = []
        for attempt in attempts:
            addresses = [self._addresses.get(label, "") for label in attempt.devices]
            end = attempt.start + attempt.seconds
            lines += self._log.lines_about(addresses, attempt.start, end)
        return replace(result, kernel_log="\n".join(lines)) if lines else result
