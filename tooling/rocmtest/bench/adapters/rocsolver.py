"""rocsolver-bench."""

import re
from collections.abc import Iterator

from rocmtest.bench.case import AdapterInputs, Case, renamed, split
from rocmtest.bench.output import Measurement, finite, fitted, no_result
from rocmtest.config.fields import Field


def _tables(title: str, text: str) -> list[tuple[str, str]]:
    """Returns the header and the row of each table with this title."""
    return re.findall(rf"{title}:[\s=]*(\S.*)\n\s*(\S.*)", text)


def parse(text: str) -> list[Measurement]:
    found, arguments = [], iter(_tables("Arguments", text))
    for header, line in _tables("Results", text):
        row = fitted(header.split(), line.split(), line)
        names, values = next(arguments, ("", ""))
        name = "_".join(["rocsolver", *values.split()[: len(names.split())]])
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
