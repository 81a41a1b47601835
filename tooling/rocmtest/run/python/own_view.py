"""Controls which GPUs the main process sees, from before any conftest.py is imported."""

import contextlib
import os
from collections.abc import Iterator, Mapping, Sequence

from rocmtest.config.settings import Settings
from rocmtest.engine.devices import Device, confining_variables, pool_devices
from rocmtest.errors import RocmtestError
from rocmtest.model import Needs
from rocmtest.process.own_variables import changed_variables
from rocmtest.run.gpus import GpuSupport
from rocmtest.run.python.birth import hiding_variables
from rocmtest.system.detect import detect
from rocmtest.system.emulator import emulator_in
from rocmtest.system.gpu import Platform

_DRIVERS = ("/dev/kfd", "/dev/nvidiactl", "/dev/dxg")


def has_a_driver() -> bool:
    return any(map(os.path.exists, _DRIVERS))


class OwnView:
    def __init__(self, resources: contextlib.ExitStack) -> None:
        self._resources = resources
        self._before: dict[str, str | None] = {}
        self._hiding = contextlib.ExitStack()
        #: The devices that this process has been confined to, or None.
        self.labels: tuple[str, ...] | None = None
        #: This is true if the GPUs were hidden from a conftest.py. It is cleared once the session
        #: has started.
        self.were_hidden = False

    def confine_early(self, declared: str | None, count: int | None, number: int) -> None:
        """Confines the process to `count` devices of the pool, or to all if that is None.

        Processes with different numbers get different devices, as far as the pool allows.
        """
        with contextlib.suppress(RocmtestError):  # The run reports the error when it opens.
            machine = detect(Settings.read())
            devices = pool_devices(machine.gpus_of(machine.platform), declared)
            first = number * (count or 0) % max(len(devices), 1)
            self.confine(machine.platform, (devices[first:] + devices[:first])[:count])

    def confine(self, platform: Platform, devices: Sequence[Device]) -> None:
        if devices and self.labels is None:
            variables = confining_variables(platform, devices)
            self._change(variables, self._resources)
            self.labels = tuple(device.label for device in devices)

    def hide_all(self) -> None:
        """Hides all GPUs until `stop_hiding` is called."""
        self._resources.callback(self.stop_hiding)
        self._change(
            hiding_variables(Platform.AMD) | hiding_variables(Platform.NVIDIA), self._hiding
        )

    def stop_hiding(self) -> None:
        self._hiding.close()

    def _change(self, variables: Mapping[str, str], until: contextlib.ExitStack) -> None:
        self._before = {name: os.environ.get(name) for name in variables} | self._before
        until.enter_context(changed_variables(variables))

    @contextlib.contextmanager
    def as_the_user_had_it(self) -> Iterator[None]:
        with changed_variables(self._before):
            yield

    def refusal(self, needs: Needs, gpus: GpuSupport, why: str) -> str:
        """Returns why this process cannot meet these needs, or an empty string if it can.

        `why` names the option that keeps the tests in this process.
        """
        labels = self.labels or ()
        is_ours = set(labels) <= set(gpus.labels) and set(needs.devices or labels) == set(labels)
        if any(gpu.emulated for gpu in gpus.gpus) and not emulator_in(os.environ):
            return f"not run: {why} keeps tests in one process, which --emulate cannot reach"
        if is_ours and needs.gpus <= len(labels):
            return ""
        wanted = (
            f"GPU {','.join(needs.devices)}" if needs.devices else f"{needs.gpus} of the pool's"
        )
        has = f"only GPU {','.join(labels)}" if labels else "no GPU"
        return (
            f"not run: {why} keeps tests in one process, which has {has}, and it needs {wanted}; "
            "--gpus and --gpu-pool choose that process's devices"
        )
