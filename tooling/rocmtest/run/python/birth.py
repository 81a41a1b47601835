"""The devices and variables that a worker is started with, which decide who can share it."""

import os
import socket
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rocmtest.engine.confinement import confine
from rocmtest.engine.devices import Device, confining_variables
from rocmtest.model import Needs
from rocmtest.process.conventions import WINDOWS
from rocmtest.run.context import Context
from rocmtest.run.gpus import GpuSupport
from rocmtest.run.tests import Order, Test, filled_in
from rocmtest.system.gpu import Platform

#: This is the timeout of a GPU test that sets none, and of a worker's imports.
DEFAULT_SECONDS = 1800.0
_PORT = "MASTER_PORT"


class Birth(NamedTuple):
    #: This has only the test's needs for devices.
    needs: Needs
    env: tuple[tuple[str, str], ...]

    @classmethod
    def of(cls, test: Test, needs: Needs) -> "Birth":
        """Returns the birth of a test that has these needs on this machine."""
        return cls(needs.of_devices(), test.policy.env)


def wants_a_worker(test: Test) -> bool:
    """Says whether the test needs a worker even in a serial run on a machine with no GPU."""
    policy = test.policy
    return bool(test.needs.gpus or policy.timeout or policy.env or policy.expect)


def limit_of(test: Test) -> float | None:
    """Returns the test's timeout. The marker `timeout(0)` removes the default."""
    has_default = test.needs.gpus and "timeout" not in test.markers
    return test.policy.timeout or (DEFAULT_SECONDS if has_default else None)


def more_gpus_for(order: Order, gpus: GpuSupport) -> int:
    """Returns how many GPUs to try next for a test that its worker lacks or skips, or else 0.

    A module may define or skip a test by the number of GPUs that it sees. The collector saw them
    all, but a worker sees only its own.
    """
    held = len(order.lease.devices)
    if order.test.needs.devices or held >= gpus.most_at_once:
        return 0
    return gpus.most_at_once if held else 1


def in_few_workers(tests: Sequence[Test], births: Sequence[Birth]) -> list[Test]:
    """Moves the tests that need a third worker to the end, since a serial run keeps only two."""
    ranks = {birth: max(rank, 1) for rank, birth in enumerate(dict.fromkeys(births))}
    pairs = sorted(zip(tests, births, strict=True), key=lambda pair: ranks[pair[1]])
    return [test for test, _ in pairs]


def hiding_variables(platform: Platform) -> dict[str, str]:
    """Returns the variables that hide all GPUs. Windows treats an empty variable as unset."""
    return dict.fromkeys(confining_variables(platform, []), "-1" if WINDOWS else "")


def variables_for(
    context: Context, devices: Sequence[Device] | None, env: Sequence[tuple[str, str]], number: int
) -> dict[str, str]:
    """Returns the variables that confine a process to these devices. None means the whole pool."""
    platform, runtime, gpus = context.tree.platform, context.runtime, context.gpus
    given: dict[str, str] = {}
    if devices or context.machine.emulator:
        given |= {**runtime.variables, **runtime.search_lists(os.environ)}
    if devices is not None:
        given |= confining_variables(platform, devices) if devices else hiding_variables(platform)
    elif gpus.devices and len(gpus.devices) != len(context.machine.gpus):
        given |= confining_variables(platform, gpus.devices)
    variables = given | filled_in(env, number, [device.label for device in devices or ()])
    if devices == ():
        return variables | hiding_variables(platform)
    confine(variables, given)
    return variables


def variables_of(context: Context, order: Order) -> dict[str, str]:
    """Returns the variables for a Python test that uses its GPUs in its own process."""
    devices, env = order.lease.devices, order.test.policy.env
    return variables_for(context, devices, env, 0) if devices else filled_in(env, 0, ())


def with_free_port(variables: dict[str, str], taken: Collection[str]) -> dict[str, str]:
    """Adds a MASTER_PORT. torch.distributed listens there, so each worker needs its own."""
    while _PORT not in variables and _PORT not in os.environ:
        with socket.socket() as listener:
            listener.bind(("127.0.0.1", 0))
            if (port := str(listener.getsockname()[1])) not in taken:
                return {**variables, _PORT: port}
    return variables


def port_in(variables: dict[str, str]) -> str:
    return variables.get(_PORT, "")
