"""Gives every platform one compiler command that takes hipcc's arguments."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.platforms import TARGETS
from rocmtest.workspace.tree import WorkspaceError

# NDEBUG is never defined: it would remove the checks of tests that use assert().
BUILD_TYPES = {
    "Release": ["-O2"],
    "RelWithDebInfo": ["-O2", "-g"],
    "Debug": ["-O0", "-g"],
    "MinSizeRel": ["-O1"],
}


@dataclass(frozen=True)
class Toolchain:
    hipcc: Path
    hip_path: Path
    rocm_path: Path


def write_toolchain(
    folder: Path,
    platform: Platform,
    archs: Sequence[str],
    *,
    build_type: str,
    cxx: Sequence[str],
    settings: Settings,
) -> Toolchain:
    """Lay `folder` out like a HIP prefix. `cxx` is the C++ compiler with the user's flags."""
    by_name = {name.lower(): flags for name, flags in BUILD_TYPES.items()}
    if (build_type.lower() or "release") not in by_name:
        raise WorkspaceError(f"unknown build type {build_type!r}; choose {', '.join(BUILD_TYPES)}")
    compiler = TARGETS[platform].find_compiler(archs, cxx, settings)
    command, hip_path, rocm_path = list(compiler.command), folder, settings.rocm_path
    if compiler.hip_path:
        hip_path = compiler.hip_path
        rocm_path = rocm_path if rocm_path.is_dir() else hip_path
    else:
        headers = sources.INCLUDE / platform.value
        command.append(f"-I{headers}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "include").unlink(missing_ok=True)
        (folder / "include").symlink_to(headers)
    command += by_name[build_type.lower() or "release"]
    template = (sources.CMAKE / f"hipcc/{platform}.sh").read_text()
    wrapper = folder / "bin/hipcc"
    write_if_changed(wrapper, template.replace("@COMPILER@", shlex.join(command)), executable=True)
    return Toolchain(wrapper, hip_path, rocm_path)
