"""Our own HIP benchmarks, from suites/benchmarks/hipBenchmarks.cpp."""

import re
from collections.abc import Iterator

from rocmtest.bench.case import AdapterInputs, Case, renamed
from rocmtest.bench.output import (
    Measurement,
    ResultError,
    finite,
    no_result,
)
from rocmtest.config.fields import Field
from rocmtest.system.gpu import Platform
from rocmtest.workspace.outdated import why_unusable

#: In the order of the program's --tests bits.
_NAMES = (
    "memory_bandwidth",
    "copy_host_to_device",
    "copy_device_to_host",
    "copy_device_to_device",
    "launch_latency",
    "transpose",
    "peer_bandwidth",
)


def parse(text: str) -> list[Measurement]:
    if wrong := re.search(r"FAILED: (.* is .*, expected .*)", text):
        raise ResultError(f"wrong result: {wrong[1]}")
    figure = re.search(r"score: (\S+) (\S+)", text)
    if not (figure and "PASSED" in text):
        raise no_result("checked score", text)
    flag = "H" if figure[2].endswith("/s") else "L"
    return [Measurement("", finite(figure[1], "the score"), figure[2], flag)]


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    program, platform = (
        inputs.tree.tests_dir / "benchmarks/hipBenchmarks",
        inputs.tree.platform,
    )
    sizes = inputs.with_overrides(file)["host" if platform is Platform.HOST else "gpu"]
    fault = why_unusable(inputs.tree.root, program)
    for name in sizes.only(_NAMES).names():
        command = (str(program), "--tests", str(1 << _NAMES.index(name)), "-N", sizes[name].text())
        gpus = 2 if name == "peer_bandwidth" else 1
        yield Case(name, command, renamed(parse, name), gpus=gpus, platform=platform, fault=fault)
