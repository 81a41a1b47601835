"""One row for each platform: its names, its compiler, its debuggers and its architectures."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from rocmtest.config.settings import Settings, listed_in
from rocmtest.system.architectures import amd_can_run, nvidia_can_run
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace import compilers
from rocmtest.workspace.tree import Tree, WorkspaceError


@dataclass(frozen=True)
class ArchRules:
    #: A regular expression for the names of the architectures.
    form: str
    #: What to build for on a machine with no such GPU.
    default: str
    #: Whether code for some architectures runs on a GPU of a given one, with these variables.
    can_run: Callable[[Sequence[str], str, Mapping[str, str]], bool]
    #: What the compiler can build for GPUs of these architectures.
    buildable: Callable[[Sequence[str], Settings], Sequence[str]] = lambda archs, _: archs


@dataclass(frozen=True)
class Target:
    #: The platform's names in older HIT trees. They all build with the same compiler.
    old_names: tuple[str, ...]
    find_compiler: Callable[[compilers.Wanted, Settings], compilers.Compiler]
    #: The first of these that is installed is used.
    debuggers: tuple[str, ...]
    #: This is None for a platform that builds for no GPU.
    archs: ArchRules | None


#: A platform with GPUs also has a row in system/vendors.py.
TARGETS = {
    Platform.AMD: Target(
        old_names=("hcc", "rocclr"),
        find_compiler=compilers.amd_compiler,
        debuggers=("rocgdb", "gdb"),
        archs=ArchRules(
            form=r"gfx[0-9a-f]+(-\d+)?(-generic)?(:\w+[+-])*|amdgcnspirv",
            # Without a GPU, hipcc's own default is gfx803, and it gives no useful warning.
            default="gfx90a",
            can_run=amd_can_run,
        ),
    ),
    Platform.NVIDIA: Target(
        old_names=("nvcc",),
        find_compiler=compilers.nvidia_compiler,
        debuggers=("cuda-gdb", "gdb"),
        archs=ArchRules(
            form=r"sm_\d+[af]?",
            default="sm_75",
            can_run=nvidia_can_run,
            buildable=compilers.nvidia_buildable,
        ),
    ),
    Platform.HOST: Target(
        old_names=(),
        find_compiler=compilers.host_compiler,
        debuggers=("gdb", "rocgdb", "cuda-gdb"),
        archs=None,
    ),
}
PLATFORM_NAMES = [platform.value for platform in TARGETS]
GPU_PLATFORM_NAMES = [platform.value for platform, target in TARGETS.items() if target.archs]
OLD_PLATFORM_NAMES = [name for target in TARGETS.values() for name in target.old_names]


def one_of(names: Sequence[str]) -> str:
    """Joins names for a message, as in "a, b or c"."""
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
    return machine.platform


def refuse_broken_gpu(machine: Machine) -> None:
    if machine.broken:
        raise WorkspaceError(
            f"{'; '.join(machine.faults)}. Fix that (`rocmtest system` has the details), "
            "or build with `--platform host` to test without a GPU"
        )


def choose_archs(
    platform: Platform, named: str, machine: Machine, settings: Settings
) -> tuple[str, ...]:
    archs = listed_in(named.lower())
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
    if not archs and (found := machine.default_archs(platform)):
        archs = list(rules.buildable(found, settings))
        if not archs:
            raise WorkspaceError(
                f"the {platform} compiler no longer builds for {one_of(found)}, which is what this "
                "machine has; use an older one, or `--platform host`"
            )
    return tuple(dict.fromkeys(archs or [rules.default]))


def left_out(platform: Platform, archs: Sequence[str], machine: Machine) -> list[Gpu]:
    """Returns the platform's GPUs that a build for these architectures has no code for."""
    rules, gpus = TARGETS[platform].archs, machine.gpus_of(platform)
    return [gpu for gpu in gpus if rules and gpu.arch and not rules.can_run(archs, gpu.arch, {})]


def runnable_gpus(
    tree: Tree, machine: Machine, environ: Mapping[str, str], *, spare_too: bool = False
) -> tuple[Gpu, ...]:
    """Returns the visible GPUs that the tree's binaries have code for."""
    if not (rules := TARGETS[tree.platform].archs):
        return ()
    # A GPU of unknown architecture is kept. If it does not suit, its tests will fail.
    gpus = tuple(
        gpu
        for gpu in machine.gpus_of(tree.platform)
        if gpu.arch is None or not tree.archs or rules.can_run(tree.archs, gpu.arch, environ)
    )
    return tuple(g for g in gpus if spare_too or not g.spare or g.arch in tree.archs) or gpus
