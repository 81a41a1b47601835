"""The facts about AMD GPUs and ROCm that the profiler tests' markers depend on."""

import ast
import re
from collections.abc import Iterable
from dataclasses import dataclass

from rocmtest.profilers.errors import ProfilerError
from rocmtest.system.architectures import is_integrated
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.rocm import parse_version, rocm_version

__all__ = ["GpuInfo", "parse_version", "rocm_version"]

_CATEGORIES = ("instinct", "radeon", "apu")
_RADEON = re.compile(r"gfx1[01]..|gfx120.")
_MI300_OR_LATER = re.compile(r"gfx9[4-9].")


@dataclass(frozen=True)
class GpuInfo:
    """The AMD GPUs that the tests run on."""

    device_count: int
    architectures: tuple[str, ...]
    categories: frozenset[str]

    @classmethod
    def of(cls, gpus: Iterable[Gpu]) -> "GpuInfo":
        amd = [gpu for gpu in gpus if gpu.platform is Platform.AMD]
        architectures = tuple(dict.fromkeys(gpu.arch for gpu in amd if gpu.arch))
        return cls(len(amd), architectures, frozenset(c for gpu in amd for c in _categories(gpu)))

    @property
    def available(self) -> bool:
        return self.device_count > 0

    @property
    def counter_names(self) -> list[str]:
        """Hardware counters that these GPUs are known to have."""
        common = ["GRBM_COUNT", "SQ_WAVES", "SQ_INSTS_VALU"]
        if "gfx1250" in self.architectures:
            return [*common, "TX_VCA_VCA_BUSY"]
        if any(map(_MI300_OR_LATER.fullmatch, self.architectures)):
            return [*common, "TA_TA_BUSY"]
        return ["SQ_WAVES"]

    @property
    def rocm_events_for_test(self) -> str:
        # With no :device=N, since that counts all the machine's GPUs and not the one leased.
        return ",".join(self.counter_names)

    gpu_perf_counters_for_test = rocm_events_for_test

    @property
    def expected_counter_files(self) -> list[str]:
        return [f"rocprof-device-*-{name}*.txt" for name in self.counter_names]

    def satisfies(self, expression: str) -> bool:
        """`expression` joins instinct, radeon and apu with and, or, not and brackets."""
        error = ProfilerError(
            f"{expression!r} is not made of {', '.join(_CATEGORIES)}, and, or, not and brackets"
        )

        def value(node: ast.expr) -> bool:
            match node:
                case ast.Name(id=name) if name in _CATEGORIES:
                    return name in self.categories
                case ast.UnaryOp(op=ast.Not(), operand=operand):
                    return not value(operand)
                case ast.BoolOp(op=op, values=operands):
                    values = [value(operand) for operand in operands]
                    return all(values) if isinstance(op, ast.And) else any(values)
            raise error

        try:
            return value(ast.parse(expression.strip(), mode="eval").body)
        except SyntaxError:
            raise error from None


def _categories(gpu: Gpu) -> tuple[str, ...]:
    if is_integrated(gpu.physical_arch or gpu.arch):
        return ("apu",)
    if _RADEON.fullmatch(gpu.arch or ""):
        return ("radeon",)
    # The MI300A shares gfx942 with discrete cards. 74a0 is its PCI device id.
    is_apu = "MI300A" in (gpu.name or "") or (gpu.device_id or "").lower().endswith("74a0")
    return ("instinct", "apu") if is_apu else ("instinct",)
