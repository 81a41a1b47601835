"""Lists the extended tests: a suite for each tool, and one for the user's own entries."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.bench import custom
from rocmtest.bench.adapters import (
    hip,
    hipblaslt,
    miopen,
    rccl,
    rocblas,
    rocfft,
    rocrand,
    rocsolver,
)
from rocmtest.bench.case import AdapterInputs, Case
from rocmtest.bench.config import Config
from rocmtest.config.fields import Field
from rocmtest.process.conventions import is_path
from rocmtest.workspace.sources import suites_folder

Adapter = Callable[[AdapterInputs, Field], Iterable[Case]]
#: Each kind has a folder in suites/, a section of config.yml, an adapter for it, and its tools.
_KINDS: dict[str, tuple[str, str, Adapter, dict[str, Adapter]]] = {
    "benchmark": (
        "benchmarks",
        "Benchmarks",
        custom.benchmarks,
        {
            tool.__name__.rpartition(".")[2]: tool.cases
            for tool in (hip, rocblas, hipblaslt, rocfft, rocrand, rocsolver, rccl)
        },
    ),
    "functional": (
        "functional",
        "Functional",
        custom.functional_tests,
        {"miopen_driver_conv": miopen.cases},
    ),
}
_FILE_NAMES = {"miopen_driver_conv": "miopendriver_conv.json"}


@dataclass(frozen=True)
class Suite:
    name: str
    kind: str
    #: Each case comes with a message that names its missing tool, or with an empty string.
    cases: tuple[tuple[Case, str], ...]


def list_suites(inputs: AdapterInputs) -> Iterator[Suite]:
    for kind, (folder, section, own_cases, tools) in _KINDS.items():
        bundled: Path = suites_folder(inputs.settings) / folder / "configs"
        for name, adapter in tools.items():
            if name == "hip" and not inputs.tree.bundled:
                continue  # Its program is built only with the bundled suites.
            if not is_wanted(name, inputs.config):
                continue
            file = inputs.config.tool_file(_file_name(name), bundled)
            cases = _distinct(adapter(inputs, file), file) or file.refuse("defines no case")
            yield Suite(
                name,
                kind,
                tuple((_with_rocm(c, inputs), _missing(c, inputs)) for c in cases),
            )
        # The user wrote these entries, so a missing program is a failure and not a skip.
        if cases := list(own_cases(inputs, inputs.config.sections[section])):
            yield Suite("custom", kind, tuple((_with_rocm(case, inputs), "") for case in cases))


def is_wanted(tool: str, config: Config) -> bool:
    """A project has only the suites for which it has a file."""
    return not config.project or has_own_file(tool, config)


def has_own_file(tool: str, config: Config) -> bool:
    return config.own_tool_file(_file_name(tool)) is not None


def _file_name(tool: str) -> str:
    return _FILE_NAMES.get(tool, f"{tool}.json")


def _distinct(cases: Iterable[Case], file: Field) -> list[Case]:
    by_name: dict[str, Case] = {}
    for case in cases:
        if by_name.setdefault(case.name, case).command != case.command:
            file.refuse(f"has two different cases that are both named {case.name}")
    return list(by_name.values())


def _with_rocm(case: Case, inputs: AdapterInputs) -> Case:
    fallback = case.fallback and (case.fallback[0], _with_rocm(case.fallback[1], inputs))
    return replace(case, env={**inputs.library_path, **case.env}, fallback=fallback)


def _missing(case: Case, inputs: AdapterInputs) -> str:
    if is_path(case.command[0]):
        return ""
    if inputs.settings.rocm.exclusive:
        return f"{case.command[0]} is not in THEROCK_BIN_DIR ({inputs.settings.rocm.bin})"
    return f"{case.command[0]} is not installed; set THEROCK_BIN_DIR to its folder"
