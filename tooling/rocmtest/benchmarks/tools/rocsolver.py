"""rocsolver-bench."""

import re
from collections.abc import Iterator

from rocmtest.benchmarks.case import Case, Site, renamed, split
from rocmtest.benchmarks.output import Measurement, finite, no_result
from rocmtest.results.history.fields import Field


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


def cases(site: Site, file: Field) -> Iterator[Case]:
    for entry in site.with_overrides(file)["cases"]:
        words = split(entry)
        name = "_".join(["rocsolver", *(word for word in words if not word.startswith("-"))])
        yield Case(name, (site.tool("rocsolver-bench"), *words), renamed(parse, name))
