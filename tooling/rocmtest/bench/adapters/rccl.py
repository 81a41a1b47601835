"""The collective benchmarks of rccl-tests, and of nccl-tests, whose output is the same."""

import itertools
import re
import shlex
from collections.abc import Iterator

from rocmtest.bench.case import AdapterInputs, Case, flags, renamed
from rocmtest.bench.output import Measurement, ResultError, finite, no_result
from rocmtest.config.fields import Field

_VARIABLES = {
    "HSA_FORCE_FINE_GRAIN_PCIE": "1",
    # CI containers run as root, which Open MPI otherwise refuses.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
}
_SIZES = {"minbytes": "min_size", "maxbytes": "max_size", "stepfactor": "step_factor"}
_COUNTS = {"iters": "test_iters", "warmup_iters": "warmup_iters"}


def parse(text: str) -> list[Measurement]:
    for count, word in re.findall(r"Out of bounds values\s*:\s*(\d+)[ \t]*(\w*)", text):
        if count.strip("0") or word == "FAILED":
            raise ResultError(f"wrong result: Out of bounds values : {count} {word}")
    figures = re.findall(r"Avg bus bandwidth\s*:[ \t]*(\S+)", text)
    if not figures:
        raise no_result('"Avg bus bandwidth"', text)
    return [
        Measurement("avg_bus_bandwidth", finite(figure, "Avg bus bandwidth"), "GB/s", "H")
        for figure in figures
    ]


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    block, gpus = inputs.with_overrides(file), inputs.device_count or len(inputs.gpus) or 1
    # One process drives every GPU, so it also runs without a launcher.
    mpirun = inputs.any_program("mpirun")
    launcher = (mpirun, "--np", "1") if mpirun else ()
    lists = (block[name].required() for name in ("benchmarks", "data_types", "operations"))
    for fields in itertools.product(*lists):
        binary, dtype, operation = (each.text() for each in fields)
        values: dict[str, object] = {flag: block[key].text() for flag, key in _SIZES.items()}
        values |= {"ngpus": gpus, "op": operation, "datatype": dtype}
        values |= {flag: block[key].whole() for flag, key in _COUNTS.items()}
        name, program = f"{binary}_{dtype}_{operation}", inputs.tool(binary)
        yield Case(
            name,
            (*(launcher if program != binary else ()), program, *flags(values)),
            renamed(parse, name),
            identity=shlex.join(flags(values)),
            env=_VARIABLES,
            gpus=gpus,
            zero_is_healthy=gpus == 1,  # nothing crosses the bus
            extras={"ngpu": gpus, "dtype": dtype, "operation": operation},
        )
