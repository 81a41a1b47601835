"""rocsolver-bench."""

import re
from collections.abc import Iterator

from rocmtest.config.fields import Field
from rocmtest.kinds.benchmarks.case import AdapterInputs, Case, renamed, split
from rocmtest.kinds.benchmarks.output import Measurement, finite, no_result


def _tables(title: str, text: str) -> list[dict[str, str]]:
    found = re.findall(rf"{title}:[\s=]*(\S.*)\n\s*(\S.*)", text)
    return [dict(zip(header.split(), row.split(), strict=False)) for header, row in found]


def parse(text: str) -> list[Measurement]:
    found, arguments = [], iter(_tables("Arguments", text))
    for row in _tables("Results", text):
        name = "_".join(["rocsolver", *next(arguments, {}).values()])
        if time := row.get("gpu_time_us") or row.get("gpu_time"):
            found.append(Measurement(name, finite(time, "gpu_time_us"), "us", "L"))
    if not found:
        raise no_result("gpu_time_us under Results", text)
    return found


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    for entry in inputs.with_overrides(file)["cases"]:
        words = split(entry)
        name = "_".join(["rocsolver", *(word for word in words if not word.startswith("-"))])
        yield Case(name, (inputs.tool("rocsolver-bench"), *words), renamed(parse, name))
