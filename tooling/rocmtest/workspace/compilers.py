"""Finds each platform's compiler, and the flags that tie it to its runtime."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.rocm import RocmChoice, linked_from, runtime_folder
from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Platform
from rocmtest.system.probing import ask
from rocmtest.system.rocm import hip_version
from rocmtest.workspace import sources
from rocmtest.workspace.sanitizers import sanitizer_flags
from rocmtest.workspace.tree import WorkspaceError

_CLANG_FOLDERS = ("bin", "llvm/bin", "lib/llvm/bin")
_DEVICE_LIBRARIES = ("amdgcn", "lib/llvm/amdgcn", "lib/amdgcn", "lib/*-linux-gnu/amdgcn")
_CXX_NAMES = ("c++", "g++", "clang++")
_HEADER = "include/hip/hip_runtime.h"


class Wanted(NamedTuple):
    archs: Sequence[str]
    #: The C++ compiler with the user's flags.
    cxx: Sequence[str]
    #: The compiler that the user named for the amd platform, if any.
    amd_compiler: str = ""
    #: Names from `sanitizers.SANITIZERS`.
    sanitizers: Sequence[str] = ()


@dataclass(frozen=True)
class Compiler:
    command: list[str]
    #: The script in cmake/hipcc that gives it hipcc's arguments.
    script: str
    #: These flags are added when it links.
    linking: Sequence[str] = ()
    #: The ROCm and the HIP that it uses. Without them, our headers in include/<platform> stand in.
    rocm_path: Path | None = None
    hip_path: Path | None = None


def amd_compiler(wanted: Wanted, settings: Settings) -> Compiler:
    rocm = settings.rocm
    root, hip = rocm.root, None if rocm.exclusive else settings.hip_path
    program = _named(wanted.amd_compiler, settings) or _own_compiler(rocm, hip or root, settings)
    # ROCM_PATH may name a prefix with no HIP in it at all, such as a profiler's.
    has_no_hip = program is None and not (rocm.exclusive or runtime_folder(root))
    if has_no_hip and (on_path := shutil.which("hipcc", path=settings.search_path())):
        program, root = Path(on_path), linked_from(Path(on_path).parent)
        rocm = RocmChoice(root, "its hipcc is on PATH")
    if program is None:
        raise WorkspaceError(
            f"the amd platform needs hipcc, amdclang++ or clang++, and the ROCm in {rocm} has "
            "none; install one (Debian: apt-get install hipcc libamdhip64-dev), set ROCM_PATH, "
            "or use `--platform host`"
        )
    hip, archs = hip or root, [f"--offload-arch={arch}" for arch in wanted.archs]
    archs += _amd_sanitizers(wanted)
    lib = runtime_folder(hip) or rocm.lib
    # RUNPATH, not RPATH, so that a run can still give the programs another ROCm.
    search = [] if rocm.is_system else ["-Wl,--enable-new-dtags", f"-Wl,-rpath,{lib}"]
    if program.name.startswith("hipcc"):
        # Left to itself, hipcc chooses NVIDIA wherever nvcc is installed, and obeys the variables
        # of whichever shell builds.
        fixed = ["env", "HIP_PLATFORM=amd", f"ROCM_PATH={root}", f"HIP_PATH={hip}"]
        return Compiler([*fixed, str(program), *archs], "amd", search, root, hip)
    if not (hip / _HEADER).is_file():
        raise WorkspaceError(
            f"the ROCm in {rocm} has no {_HEADER}; install HIP's headers, name their prefix with "
            "HIP_PATH, or set ROCM_PATH to another ROCm"
        )
    command = [str(program), *_clang_flags(root, hip), *archs]
    linking = [*([] if rocm.is_system else [f"-L{lib}"]), *search, "-lamdhip64", "-pthread"]
    return Compiler(command, "clang", linking, root, hip)


def _amd_sanitizers(wanted: Wanted) -> list[str]:
    """Leaves kernels out, since they would need xnack+ and a ROCm built with sanitizers."""
    flags = [word for flag in sanitizer_flags(wanted.sanitizers) for word in ("-Xarch_host", flag)]
    # A command that only links has no use for some of them.
    return [*flags, "-Wno-unused-command-line-argument"] if flags else []


def _named(name: str, settings: Settings) -> Path | None:
    if not name:
        return None
    if not (found := shutil.which(name, path=settings.search_path(settings.rocm.bin))):
        raise WorkspaceError(f"HIPCXX or ROCMTEST_AMD_COMPILER names {name}, which was not found")
    return Path(os.path.abspath(found))


def _own_compiler(rocm: RocmChoice, hip: Path, settings: Settings) -> Path | None:
    programs = [hip / "bin/hipcc", rocm.bin / "hipcc"]
    return next(filter(shutil.which, programs), None) or _clang(rocm, settings)


def _clang(rocm: RocmChoice, settings: Settings) -> Path | None:
    programs = [rocm.root / folder / "amdclang++" for folder in _CLANG_FOLDERS]
    # A distribution's plain clang++ may be too old to read its own device libraries.
    numbered = [p for p in rocm.bin.glob("clang++-*") if re.fullmatch(r"clang\+\+-\d+", p.name)]
    programs += sorted(numbered, key=lambda path: -int(path.name.partition("-")[2]))
    programs += [rocm.root / folder / "clang++" for folder in _CLANG_FOLDERS]
    if runtime_folder(rocm.root) and not rocm.exclusive:
        programs += map(Path, filter(None, [shutil.which("clang++", path=settings.search_path())]))
    return next(filter(shutil.which, programs), None)


def _clang_flags(root: Path, hip: Path) -> list[str]:
    flags = [f"--rocm-path={root}", "-D__HIP_PLATFORM_AMD__"]
    if hip != root:  # With this flag, Clang 15 insists on a version file.
        flags.append(f"--hip-path={hip}")
    # Clang looks for these two only where AMD's packages put them.
    if version := hip_version(hip):
        flags.append(f"--hip-version={'.'.join(version)}")
    found = (path for folder in _DEVICE_LIBRARIES for path in root.glob(f"{folder}/bitcode"))
    if bitcode := next(found, None):
        flags.append(f"--rocm-device-lib-path={bitcode}")
    # One command both compiles and links, so some of its flags are always unused.
    return [*flags, "-Wno-unused-command-line-argument"]


def nvidia_compiler(wanted: Wanted, settings: Settings) -> Compiler:
    if "gpu" in wanted.sanitizers:
        raise WorkspaceError(
            "the gpu sanitizer checks nothing on nvidia; build with `--platform host`, "
            "or run the tests with `--wrapper compute-sanitizer`"
        )
    on_the_host = [f"-Xcompiler={flag}" for flag in sanitizer_flags(wanted.sanitizers)]
    return Compiler([_nvcc(settings), *map(_gencode, wanted.archs), *on_the_host], "nvidia")


def nvidia_buildable(archs: Sequence[str], settings: Settings) -> list[str]:
    """Returns the architectures for which this nvcc can make code or PTX."""
    listed = ask(settings, _nvcc(settings), "--list-gpu-arch")
    known = re.findall(r"(?m)^compute_(\d+)$", listed)
    if not known:  # before CUDA 11
        return list(archs)
    newest = max(map(int, known))
    numbers = (min(int(arch.removeprefix("sm_")), newest) for arch in archs)
    return [f"sm_{number}" for number in numbers if str(number) in known]


def _nvcc(settings: Settings) -> str:
    toolkit = settings.cuda_bin
    if not (nvcc := shutil.which("nvcc", path=f"{settings.search_path()}:{toolkit}")):
        raise WorkspaceError(
            f"the nvidia platform needs nvcc, which is neither on PATH nor in {toolkit}; "
            "install the CUDA toolkit, set CUDA_PATH, or use `--platform host`"
        )
    return str(Path(nvcc))


def _gencode(arch: str) -> str:
    virtual = arch.replace("sm_", "compute_")
    return f"-gencode=arch={virtual},code=[{arch},{virtual}]"


def language_compiler(
    platform: Platform, rocm: Path, wanted: Wanted, settings: Settings
) -> tuple[str, list[str]]:
    """Returns the compiler and flags for CMake's language HIP, which does not accept hipcc."""
    if platform is not Platform.AMD:
        return _nvcc(settings) if platform is Platform.NVIDIA else "", []
    named = None if "hipcc" in wanted.amd_compiler else _named(wanted.amd_compiler, settings)
    clang = named or _clang(RocmChoice(rocm, "it has the compiler"), settings)
    return str(clang or ""), _clang_flags(rocm, rocm)


def require_cxx(settings: Settings) -> list[str]:
    """Returns the C++ compiler that CMake would choose, with any words that follow it in CXX."""
    named, path = settings.environ.get("CXX", "").strip(), settings.search_path()
    commands = [[named], shlex.split(named)] if named else [[name] for name in _CXX_NAMES]
    for program, *words in commands:
        if found := shutil.which(program, path=path):
            return [os.path.abspath(found), *words]
    cause = f"CXX names {named}, which was not found" if named else "no C++ compiler is on PATH"
    raise WorkspaceError(
        f"{cause}; install a C++17 compiler (Debian: apt-get install g++) or point CXX at one"
    )


def host_compiler(wanted: Wanted, settings: Settings) -> Compiler:
    prelude = ["-include", str(sources.INCLUDE / "host/hip/host/prelude.h")]
    command = [*wanted.cxx, "-pthread", *prelude, *sanitizer_flags(wanted.sanitizers)]
    return Compiler(command, "host")
