"""After a GPU test crashes or hangs, probes its devices, and retires any that is sick."""

import os
import shlex
from collections.abc import Generator
from dataclasses import dataclass, field

import pytest

from rocmtest import process
from rocmtest.engine.devices import Device, confining_variables
from rocmtest.plugin._reports import notes_of
from rocmtest.plugin.context import context_of
from rocmtest.plugin.leases import MOVE, lease_of, pool_of
from rocmtest.plugin.programs import programs_of

_PROBE_SECONDS = 60.0
_PROBE_PROGRAM = "rocmtest-gpu-probe"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--gpu-probe",
        metavar="COMMAND",
        help="exits with 0 if the one visible GPU is healthy (default: a small kernel of ours)",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Retirements(config), "rocmtest-retirements")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    lease = lease_of(item)
    if not (report.failed and lease.devices and notes_of(report).get("crashed")):
        return report
    sick = {device.label: why for device in lease.devices if (why := _probe(item, device))}
    if sick:
        notes_of(report)["retired"] = sick
        if lease.movable and not lease.moved and call.when == "call":
            item.stash[MOVE] = notes_of(report)["moved"] = True
            vars(report)["outcome"] = "rerun"  # pytest-rerunfailures' word for it
    return report


def _probe(item: pytest.Item, device: Device) -> str | None:
    """What is wrong with the device, if anything."""
    option, tree = item.config.option, context_of(item.config).tree
    ours = (tree.tests_dir if tree.installed else tree.root) / _PROBE_PROGRAM
    if not (option.gpu_probe or ours.is_file()):
        return None
    try:
        finished = process.run(
            shlex.split(option.gpu_probe) if option.gpu_probe else [ours],
            log=programs_of(item).folder / f"probe-{device.label}.log",
            timeout=_PROBE_SECONDS * option.timeout_scale,
            env={**os.environ, **confining_variables(tree.platform, [device])},
        )
    except (process.CannotStart, ValueError) as error:
        item.warn(pytest.PytestWarning(f"GPU {device.label} could not be probed: {error}"))
        return None
    said = " ".join(finished.log.excerpt().split())[-200:]
    return None if finished.ok else f"the probe {finished.ending}{said and f': {said}'}"


@dataclass(eq=False)
class _Retirements:
    config: pytest.Config
    lines: dict[str, str] = field(default_factory=dict)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        for label, why in vars(report).get("rocmtest", {}).get("retired", {}).items():
            pool_of(self.config).retire(label)
            self.lines.setdefault(label, f"GPU {label} was retired after {report.nodeid}: {why}")


def retirements(config: pytest.Config) -> list[str]:
    recorder = config.pluginmanager.get_plugin("rocmtest-retirements")
    return list(recorder.lines.values()) if recorder else []
