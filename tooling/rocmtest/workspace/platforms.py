"""One row for each platform: its names, its compiler and its architectures."""

import re
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.tree import Tree, WorkspaceError


@dataclass(frozen=True)
class Compiler:
    command: list[str]
    #: The HIP that it comes with. Without one, our headers in include/<platform> stand in.
    hip_path: Path | None = None


@dataclass(frozen=True)
class ArchRules:
    #: A regular expression.
    form: str
    #: What to build for on a machine with no such GPU.
    default: str
    #: Whether binaries built for some architectures run on a GPU of a given one.
    has_code_for: Callable[[Sequence[str], str], bool]


@dataclass(frozen=True)
class Target:
    #: What older HIT trees call it. They build with the same compiler as today's.
    old_names: tuple[str, ...]
    #: Takes the architectures, and the C++ compiler with the user's flags.
    find_compiler: Callable[[Sequence[str], Sequence[str], Settings], Compiler]
    #: None if it builds for no GPU.
    archs: ArchRules | None


def _hipcc(archs: Sequence[str], cxx: Sequence[str], settings: Settings) -> Compiler:
    folders = [prefix / "bin" for prefix in (settings.hip_path, settings.rocm_path) if prefix]
    if not (hipcc := shutil.which("hipcc", path=settings.search_path(*folders))):
        raise WorkspaceError(
            f"the amd platform needs hipcc, which is neither in {folders[-1]} nor on PATH; install "
            "ROCm (Debian: apt-get install hipcc libamdhip64-dev), set ROCM_PATH, "
            "or use `--platform host`"
        )
    command = [str(Path(hipcc)), *(f"--offload-arch={arch}" for arch in archs)]
    return Compiler(command, settings.hip_path or Path(hipcc).resolve().parents[1])


def _amd_has_code_for(built: Sequence[str], arch: str) -> bool:
    bases = [each.partition(":")[0] for each in built]
    families = tuple(base.partition("-")[0] for base in bases if base.endswith("-generic"))
    return arch in bases or arch.startswith(families)


def _nvcc(archs: Sequence[str], cxx: Sequence[str], settings: Settings) -> Compiler:
    toolkit = Path(settings.environ.get("CUDA_PATH") or "/usr/local/cuda", "bin")
    if not (nvcc := shutil.which("nvcc", path=f"{settings.search_path()}:{toolkit}")):
        raise WorkspaceError(
            f"the nvidia platform needs nvcc, which is neither on PATH nor in {toolkit}; "
            "install the CUDA toolkit, set CUDA_PATH, or use `--platform host`"
        )
    return Compiler([str(Path(nvcc)), *map(_gencode, archs)])


def _gencode(arch: str) -> str:
    virtual = arch.replace("sm_", "compute_")
    return f"-gencode=arch={virtual},code=[{arch},{virtual}]"


def _nvidia_has_code_for(built: Sequence[str], arch: str) -> bool:
    # The embedded PTX runs on later GPUs too.
    return min(map(_capability, built)) <= _capability(arch)


def _capability(arch: str) -> int:
    return int(arch.removeprefix("sm_").rstrip("af"))


def _host_cxx(archs: Sequence[str], cxx: Sequence[str], settings: Settings) -> Compiler:
    return Compiler([*cxx, "-pthread"])


#: Each also has a wrapper, cmake/hipcc/<platform>.sh. One with GPUs has a row in system/vendors.py.
TARGETS = {
    Platform.AMD: Target(
        old_names=("hcc", "rocclr"),
        find_compiler=_hipcc,
        archs=ArchRules(
            form=r"gfx[0-9a-f]+(-\d+)?(-generic)?(:\w+[+-])*",
            # hipcc left to itself builds for gfx803 with no GPU, and says nothing useful.
            default="gfx90a",
            has_code_for=_amd_has_code_for,
        ),
    ),
    Platform.NVIDIA: Target(
        old_names=("nvcc",),
        find_compiler=_nvcc,
        archs=ArchRules(form=r"sm_\d+[af]?", default="sm_75", has_code_for=_nvidia_has_code_for),
    ),
    Platform.HOST: Target(old_names=(), find_compiler=_host_cxx, archs=None),
}
PLATFORM_NAMES = [platform.value for platform in TARGETS]
GPU_PLATFORM_NAMES = [platform.value for platform, target in TARGETS.items() if target.archs]
OLD_PLATFORM_NAMES = [name for target in TARGETS.values() for name in target.old_names]


def one_of(names: Sequence[str]) -> str:
    """For a message: a, b or c."""
    return " or ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def platform_named(name: str) -> Platform:
    for platform, target in TARGETS.items():
        if name in (platform.value, *target.old_names):
            return platform
    raise WorkspaceError(
        f"unknown platform {name!r}; choose {one_of(PLATFORM_NAMES)} "
        f"(or {one_of(OLD_PLATFORM_NAMES)}, for an old HIT tree)"
    )


def default_platform(machine: Machine) -> Platform:
    refuse_broken_gpu(machine)
    platforms = [gpu.platform for gpu in machine.gpus]
    return platforms[0] if platforms else Platform.HOST


def refuse_broken_gpu(machine: Machine) -> None:
    if machine.broken:
        raise WorkspaceError(
            f"{'; '.join(machine.faults)}. Mend that (`rocmtest system` has the details), "
            "or build with `--platform host` to test without a GPU"
        )


def choose_archs(platform: Platform, named: str, machine: Machine) -> tuple[str, ...]:
    archs = re.findall(r"[^\s,;]+", named.lower())
    if not (rules := TARGETS[platform].archs):
        if archs:
            options = one_of([f"`--platform {name}`" for name in GPU_PLATFORM_NAMES])
            raise WorkspaceError(
                f"the {platform} platform has no architectures; "
                f"add {options} to build for {archs[0]}"
            )
        return ()
    archs = [f"sm_{arch}" if arch.isdigit() else arch for arch in archs]
    for arch in archs:
        if not re.fullmatch(rules.form, arch):
            raise WorkspaceError(
                f"{arch!r} is not an {platform} architecture; they look like {rules.default}"
            )
    archs = archs or [gpu.arch for gpu in machine.gpus_of(platform) if gpu.arch]
    return tuple(dict.fromkeys(archs or [rules.default]))


def runnable_gpus(tree: Tree, machine: Machine) -> tuple[Gpu, ...]:
    """The visible GPUs that the tree's binaries have code for."""
    if not (rules := TARGETS[tree.platform].archs):
        return ()
    # Where we cannot tell a GPU's architecture, the tests will.
    return tuple(
        gpu
        for gpu in machine.gpus_of(tree.platform)
        if gpu.arch is None or rules.has_code_for(tree.archs, gpu.arch)
    )
