"""MIOpenDriver's convolutions, which are functional tests."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from rocmtest.bench.case import AdapterInputs, Case, split
from rocmtest.bench.output import (
    Measurement,
    NotApplicable,
    ResultError,
    finite,
    no_result,
)
from rocmtest.config.fields import Field

#: Each has our name, and its names in the lines of verdicts and times. They follow the bits of -F.
_DIRECTIONS = (
    ("forward", "Forward Convolution", "Forward"),
    ("backward_data", "Backward Convolution Data", "Backward Data"),
    ("backward_weights", "Backward Convolution Weights", "Backward Weights"),
)
_NO_SOLVER = re.compile(
    r"(?i)no suitable algorithm|no solver found|no solution found|cannot be executed"
)


def parse(text: str) -> list[Measurement]:
    if wrong := re.search(r"(?m)^.*Convolution.* (?:FAILED|Failed)\b.*", text):
        raise ResultError(f"wrong result: {wrong[0].strip()}")
    found = []
    for name, verdict, timed in _DIRECTIONS:
        times = re.findall(rf"GPU Kernel Time {timed} Conv\. Elapsed:\s*(\S+) ms", text)
        scores: list[float | None] = [finite(time, f"the {name} time") for time in times]
        if not scores and f"{verdict} Verifies" in text:
            scores = [None]
        found += [Measurement(name, score, "ms", "L") for score in scores]
    if not found:
        raise no_result("convolution that verified or was timed", text)
    return found


def _option(words: Sequence[str], *names: str) -> str | None:
    values = [words[i + 1] for i, word in enumerate(words[:-1]) if word in names]
    return values[-1] if values else None


def _check(words: Sequence[str], remark: str, text: str) -> str:
    if _option(words, "-V", "--verify") == "0":
        raise NotApplicable("MIOpenDriver ran with -V 0, so it verified nothing")
    parse(text)
    asked = _option(words, "-F", "--forw") or "0"
    bits = int(asked) if asked.isdecimal() and int(asked) else 0b111
    for bit, (_, verdict, _) in enumerate(_DIRECTIONS):
        if bits >> bit & 1 and f"{verdict} Verifies" not in text:
            raise no_result(f'"{verdict} Verifies"', text)
    return remark


def cases(inputs: AdapterInputs, file: Field) -> Iterator[Case]:
    suites = file["test_suites"].required()
    backward = inputs.for_family(file["gpu_specific_flags"])["backward_flags"]
    for suite in suites.names():
        more = split(backward) if backward.text("") and "Backward_Conv" in suite else []
        for index, entry in enumerate(suites[suite]["commands"].required(), 1):
            words = [*split(entry), *more]
            case = Case(
                f"{suite}_case{index}",
                (inputs.tool("MIOpenDriver"), *words),
                check=partial(_check, words, ""),
                extras={"suite": suite, "command": " ".join(words), "command_index": index},
            )
            if solver := suites[suite]["algorithm"].text(""):
                # Most solvers exist for only some GPUs. Elsewhere the convolution is still checked.
                remark = f"{solver} does not apply here, so MIOpen chose the solver"
                other = replace(case, check=partial(_check, words, remark))
                only = {"MIOPEN_FIND_MODE": "1", "MIOPEN_DEBUG_FIND_ONLY_SOLVER": solver}
                case = replace(case, env=only, fallback=(_NO_SOLVER, other))
            yield case
