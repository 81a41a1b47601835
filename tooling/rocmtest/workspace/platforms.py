"""Chooses the platform and architectures to build for, and matches built ones to a machine."""

import re
from collections.abc import Sequence

from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.tree import Tree, WorkspaceError

#: The names that older HIT trees use build with the same compilers as today's.
PLATFORM_NAMES = {
    "amd": Platform.AMD,
    "nvidia": Platform.NVIDIA,
    "host": Platform.HOST,
    "hcc": Platform.AMD,
    "rocclr": Platform.AMD,
    "nvcc": Platform.NVIDIA,
}
# hipcc left to itself builds for gfx803 on a machine with no GPU, and says nothing useful.
_ARCH_WITHOUT_GPU = {Platform.AMD: "gfx90a", Platform.NVIDIA: "sm_75"}
_ARCH_FORM = {
    Platform.AMD: r"gfx[0-9a-f]+(-\d+)?(-generic)?(:\w+[+-])*",
    Platform.NVIDIA: r"sm_\d+[af]?",
}


def platform_named(name: str) -> Platform:
    if name not in PLATFORM_NAMES:
        raise WorkspaceError(
            f"unknown platform {name!r}; choose amd, nvidia or host "
            "(or hcc, rocclr or nvcc, for an old HIT tree)"
        )
    return PLATFORM_NAMES[name]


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
    if platform is Platform.HOST:
        if archs:
            raise WorkspaceError(
                f"the host platform has no architectures; add `--platform amd` or "
                f"`--platform nvidia` to build for {archs[0]}"
            )
        return ()
    archs = [f"sm_{arch}" if arch.isdigit() else arch for arch in archs]
    for arch in archs:
        if not re.fullmatch(_ARCH_FORM[platform], arch):
            raise WorkspaceError(
                f"{arch!r} is not an {platform} architecture; "
                f"they look like {_ARCH_WITHOUT_GPU[platform]}"
            )
    archs = archs or [gpu.arch for gpu in machine.gpus_of(platform) if gpu.arch]
    return tuple(dict.fromkeys(archs or [_ARCH_WITHOUT_GPU[platform]]))


def runnable_gpus(tree: Tree, machine: Machine) -> tuple[Gpu, ...]:
    """The visible GPUs that the tree's binaries have code for."""
    return tuple(gpu for gpu in machine.gpus_of(tree.platform) if _has_code_for(gpu, tree.archs))


def _has_code_for(gpu: Gpu, archs: Sequence[str]) -> bool:
    if gpu.arch is None:
        return True  # we cannot tell, so the tests will
    if gpu.platform is Platform.NVIDIA:
        # The embedded PTX runs on later GPUs too.
        return min(map(_capability, archs)) <= _capability(gpu.arch)
    bases = [arch.partition(":")[0] for arch in archs]
    families = tuple(base.partition("-")[0] for base in bases if base.endswith("-generic"))
    return gpu.arch in bases or gpu.arch.startswith(families)


def _capability(arch: str) -> int:
    return int(arch.removeprefix("sm_").rstrip("af"))
