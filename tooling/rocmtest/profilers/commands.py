"""The command lines of each run mode of rocprofiler-systems."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import Any

from rocmtest.profilers.errors import ProfilerError
from rocmtest.profilers.installation import Installation

__all__ = ["Mode", "Plan", "plan", "words"]

_LIST_FUNCTIONS = ("--print-instrumented", "functions")
_KEYWORDS = (
    *("command", "sample_args", "sysrun_args", "rewrite_args", "instrument_args"),
    *("causal_mode", "causal_args", "profile_args", "annotated", "standalone", "pre_run_args"),
)
#: The profiler's own suite has renamed these since.
_LATER_NAMES = {
    "sample_args": "sampling_args",
    "sysrun_args": "sys_run_args",
    "rewrite_args": "binary_rewrite_args",
    "instrument_args": "runtime_instrument_args",
}


class Mode(Enum):
    BASELINE = "baseline"
    SAMPLING = "sampling"
    SYS_RUN = "sys_run"
    BINARY_REWRITE = "binary_rewrite"
    RUNTIME_INSTRUMENT = "runtime_instrument"
    CAUSAL = "causal"
    PYTHON = "python"

    @classmethod
    def named(cls, name: str) -> "Mode":
        try:
            return cls(name)
        except ValueError:
            known = ", ".join(mode.value for mode in cls)
            raise ProfilerError(f"there is no run mode {name!r}; choose from {known}") from None


@dataclass(frozen=True)
class Plan:
    #: Runs the workload, under MPI if that is wanted.
    run: list[str]
    #: Must succeed first, and never runs under MPI.
    rewrite: list[str] | None = None


def words(name: str, values: Sequence[object] | None) -> list[str]:
    if isinstance(values, str | os.PathLike):
        raise ProfilerError(f"{name} must be a list, such as [{os.fspath(values)!r}]")
    return [str(value) for value in values or ()]


def plan(
    mode: Mode,
    installation: Installation,
    program: Path,
    arguments: Sequence[str],
    output_dir: Path,
    keywords: Mapping[str, Any],
    python: str = "",
) -> Plan:
    """The keywords of other modes are ignored, so that one call can serve every mode."""
    if unknown := sorted(keywords.keys() - {*_KEYWORDS, *_LATER_NAMES.values()}):
        raise ProfilerError(
            f"run_test takes no {', '.join(unknown)}; its mode keywords are {', '.join(_KEYWORDS)}"
        )

    def given(keyword: str) -> list[str]:
        names = [n for n in (keyword, _LATER_NAMES.get(keyword, "")) if keywords.get(n) is not None]
        if len(names) > 1:
            raise ProfilerError(f"{' and '.join(names)} are the same keyword; give only one")
        return words(names[0], keywords[names[0]]) if names else []

    def tool(name: str, *options: str) -> list[str]:
        return [str(installation.tool(f"rocprof-sys-{name}")), *options, "--"]

    before = given("pre_run_args")
    target = [*before, str(program), *arguments]
    match mode:
        case Mode.BASELINE:
            return Plan([*before, *(given("command") or [str(program)]), *arguments])
        case Mode.SAMPLING:
            return Plan(tool("sample", *given("sample_args")) + target)
        case Mode.SYS_RUN:
            return Plan(tool("run", *given("sysrun_args")) + target)
        case Mode.BINARY_REWRITE:
            rewritten = str(output_dir / f"{program.name}.inst")
            rewrite = tool("instrument", "-o", rewritten, *given("rewrite_args"), *_LIST_FUNCTIONS)
            return Plan([*tool("run"), *before, rewritten, *arguments], [*rewrite, str(program)])
        case Mode.RUNTIME_INSTRUMENT:
            return Plan(tool("instrument", *given("instrument_args"), *_LIST_FUNCTIONS) + target)
        case Mode.CAUSAL:
            unit = keywords.get("causal_mode") or "function"
            return Plan(tool("causal", "--reset", "-m", unit, *given("causal_args")) + target)
        case Mode.PYTHON:
            if keywords.get("standalone"):
                return Plan([python, *target])
            annotate = ["--annotate-trace"] if keywords.get("annotated") else []
            options = [*given("profile_args"), *annotate]
            return Plan([python, "-m", "rocprofsys", *options, "--", *target])
