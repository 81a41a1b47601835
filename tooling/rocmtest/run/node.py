"""Checks the machine itself: which GPUs it has, and whether they are healthy."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from rocmtest.engine.devices import pool_devices
from rocmtest.errors import SettingError
from rocmtest.model import Result
from rocmtest.run.context import Context
from rocmtest.system.driver_watch import DriverWatch

if TYPE_CHECKING:
    from rocmtest.system.node_check import NodeCheck


class NodeWatch:
    """Watches the machine. Create it before the first test, and call `finish` after the last."""

    def __init__(self, context: Context) -> None:
        options, support = context.options, context.gpus
        self.driver = DriverWatch(support.gpus, support.labels, with_past=options.each_gpu)
        context.resources.callback(self.driver.close)
        visible = [gpu for gpu in context.machine.gpus if not gpu.spare]
        #: These are the labels of all visible GPUs, even those that no test is given.
        self.labels = [
            *dict.fromkeys([*(d.label for d in pool_devices(visible, None)), *support.labels])
        ]
        self._faults: list[str] = []
        self._warnings: list[str] = []
        self._check: NodeCheck | None = None
        if options.expect_gpus is not None:
            from rocmtest.system.expectation import difference

            self._faults += filter(None, [difference(options.expect_gpus, visible)])
        if options.each_gpu:
            self._start_check(context)

    @property
    def faults(self) -> list[str]:
        """Returns the faults that fail the run, whatever its tests do."""
        return [*self._faults, *(self._check.faults if self._check else ())]

    @property
    def warnings(self) -> list[str]:
        return [*(self._check.warnings if self._check else ()), *self._warnings]

    def finish(self, results: Sequence[Result]) -> None:
        if self._check:
            self._check.finish(results)
        self.driver.catch_up()
        self._warnings += self.driver.lines_of_no_test()

    def _start_check(self, context: Context) -> None:
        from rocmtest.system.node_check import NodeCheck, Strictness

        options, support = context.options, context.gpus
        if not (support.devices or support.refusal):
            raise SettingError(f"--each-gpu has no GPU to run on: {support.description}")
        allowed = options.allow_unread_counters, options.allow_unread_kernel_log
        strictness = Strictness("hardware" in options.required, *allowed)
        given = support.gpus, support.labels, context.settings, self.driver
        self._check = NodeCheck(*given, strictness)
        others = [label for label in self.labels if label not in support.labels]
        if others and support.devices and options.gpu_pool is None:
            self._faults.append(f"--each-gpu: the binaries do not suit GPU {', '.join(others)}")
