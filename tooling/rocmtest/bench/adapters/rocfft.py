"""rocfft-bench, which prints a figure for each trial. The score is their median."""

import re
import statistics
from collections.abc import Iterator
from functools import partial

from rocmtest.bench.case import AdapterInputs, Case, split
from rocmtest.bench.output import Measurement, NotApplicable, finite, no_result
from rocmtest.config.fields import Field

_FIGURES = (("gpu time", "time", "ms", "L"), ("gflops", "gflops", "GFLOPS", "H"))


def parse(text: str, name: str = "rider") -> list[Measurement]:
    found = []
    for label, ending, unit, flag in _FIGURES:
        for line in re.findall(rf"Execution {label}:(.*)", text):
            if trials := [
                finite(word, f"a trial's {label}") for word in line.split() if word != "ms"
            ]:
                found.append(Measurement(f"{name}_{ending}", statistics.median(trials), unit, flag))
    if not found and (skipped := re.search(r"SKIPPED: .*", text)):
        raise NotApplicable(f"no result: {skipped[0].strip()}")
    if len({each.unit for each in found}) < len(_FIGURES):
        raise no_result('"Execution gpu time" and "Execution gflops"', text)
    return found


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    program = inputs.tool("rocfft-bench")
    for entry in (*file["generic"], *inputs.for_family(file, besides=["generic"])):
        words = split(entry)
        words += [] if {"-b", "--batchSize"} & set(words) else ["-b", "10"]
        words += [] if {"-N", "--ntrial"} & set(words) else ["-N", "20"]
        name = "rider_length=" + "_".join(word.lstrip("-") for word in words)
        batch = re.search(r"(?:-b|--batchSize) (\d+)", " ".join(words))
        extras = {"batch_size": int(batch[1]) if batch else 0}
        yield Case(name, (program, "--length", *words), partial(parse, name=name), extras=extras)
