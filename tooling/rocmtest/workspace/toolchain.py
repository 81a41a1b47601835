"""Gives every platform one compiler command that takes hipcc's arguments."""

import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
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
    hip_path, rocm_path = folder, settings.rocm_path
    headers = sources.INCLUDE / platform.value
    if platform is Platform.AMD:
        hipcc = _find_hipcc(settings)
        command = [str(hipcc), *(f"--offload-arch={arch}" for arch in archs)]
        hip_path = settings.hip_path or hipcc.resolve().parents[1]
        rocm_path = rocm_path if rocm_path.is_dir() else hip_path
    else:
        if platform is Platform.NVIDIA:
            command = [str(_find_nvcc(settings)), *map(_gencode, archs), f"-I{headers}"]
        else:
            command = [*cxx, "-pthread", f"-I{headers}"]
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "include").unlink(missing_ok=True)
        (folder / "include").symlink_to(headers)
    command += by_name[build_type.lower() or "release"]
    template = (sources.CMAKE / f"hipcc/{platform}.sh").read_text()
    wrapper = folder / "bin/hipcc"
    write_if_changed(wrapper, template.replace("@COMPILER@", shlex.join(command)), executable=True)
    return Toolchain(wrapper, hip_path, rocm_path)


def _gencode(arch: str) -> str:
    virtual = arch.replace("sm_", "compute_")
    return f"-gencode=arch={virtual},code=[{arch},{virtual}]"


def _find_hipcc(settings: Settings) -> Path:
    folders = [prefix / "bin" for prefix in (settings.hip_path, settings.rocm_path) if prefix]
    if found := shutil.which("hipcc", path=settings.search_path(*folders)):
        return Path(found)
    raise WorkspaceError(
        f"the amd platform needs hipcc, which is neither in {folders[-1]} nor on PATH; install "
        "ROCm (Debian: apt-get install hipcc libamdhip64-dev), set ROCM_PATH, "
        "or use `--platform host`"
    )


def _find_nvcc(settings: Settings) -> Path:
    toolkit = Path(settings.environ.get("CUDA_PATH") or "/usr/local/cuda", "bin")
    if found := shutil.which("nvcc", path=f"{settings.search_path()}:{toolkit}"):
        return Path(found)
    raise WorkspaceError(
        f"the nvidia platform needs nvcc, which is neither on PATH nor in {toolkit}; "
        "install the CUDA toolkit, set CUDA_PATH, or use `--platform host`"
    )
