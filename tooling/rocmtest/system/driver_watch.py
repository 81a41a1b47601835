"""Follows the kernel's log during a run, and says which test or GPU each line is about."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from rocmtest.model import Result
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.gpu import Gpu
from rocmtest.system.kernel_log import KernelLog

_MOST_SHOWN = 10


class DriverWatch:
    def __init__(self, gpus: Sequence[Gpu], labels: Sequence[str], *, with_past: bool) -> None:
        """`labels` are those of the run's devices, which may be declared and not among `gpus`."""
        self._addresses = dict.fromkeys(labels, "") | {gpu.label: gpu.bdf or "" for gpu in gpus}
        self._log, self._why_not = None, ""
        #: The summary shows this if a test has failed while the kernel's log could not be read.
        self.lack = ""
        if labels and not (WINDOWS or any(gpu.emulated for gpu in gpus)):
            try:
                self._log = KernelLog(with_past=with_past)
            except OSError as error:
                self._why_not = f"The kernel's log, which has GPU faults, cannot be read: {error}"

    @property
    def unread(self) -> str:
        """Why some or all of the log has not been seen."""
        if self._log and self._log.has_gaps:
            return "The kernel's log, which has GPU faults, overflowed before it was read"
        return self._why_not

    def catch_up(self) -> None:
        if self._log:
            self._log.catch_up()

    def with_its_lines(self, result: Result) -> Result:
        """Adds the driver's lines to a result.

        A failed test without a lease gets those of all GPUs.
        """
        attempts = [each for each in result.attempts if each.devices or result.outcome.is_bad]
        if not (attempts and self._log):
            self.lack = self.lack or (self._why_not if attempts and result.outcome.is_bad else "")
            return result
        self._log.catch_up()
        lines = []
        for attempt in attempts:
            labels = attempt.devices or self._addresses
            addresses = [self._addresses.get(label, "") for label in labels]
            end = attempt.start + attempt.seconds
            lines += self._log.lines_about(addresses, attempt.start, end)
        return replace(result, kernel_log="\n".join(lines)) if lines else result

    def lines_of_no_test(self) -> Iterator[str]:
        """Warnings for the run, with the lines that no test was given."""
        lines = self._log.unclaimed(self._addresses.values()) if self._log else []
        for line in lines[:_MOST_SHOWN]:
            yield f"The GPU's driver logged during the run: {line}"
        if len(lines) > _MOST_SHOWN:
            yield f"The GPU's driver logged {len(lines) - _MOST_SHOWN} more lines; see dmesg"

    def fatal_lines(self, *, past: bool = False) -> list[str]:
        return self._log.fatal_lines(self._addresses.values(), past=past) if self._log else []

    def close(self) -> None:
        if self._log:
            self._log.close()
