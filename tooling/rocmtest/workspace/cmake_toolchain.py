"""Writes a folder with hipcc and a CMake toolchain file, for ordinary projects."""

import os
import shlex
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.system.detect import Machine, detect
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.cmake import cache_of, quoted
from rocmtest.workspace.compilers import Wanted, language_compiler, require_cxx
from rocmtest.workspace.ordinary import TOOLCHAIN
from rocmtest.workspace.platforms import choose_archs, default_platform, platform_named
from rocmtest.workspace.sanitizers import parse_sanitizers
from rocmtest.workspace.toolchain import BUILD_TYPES, write_toolchain
from rocmtest.workspace.tree import WorkspaceError

TOOLCHAIN_FILE = "toolchain.cmake"
_PACKAGE = {
    "own-package.cmake": "own-package.cmake",
    "hip-config.cmake": "hip/hip-config.cmake",
    "hip-config-version.cmake": "hip/hip-config-version.cmake",
    "hip-lang-config.cmake": "hip-lang/hip-lang-config.cmake",
}


@dataclass(frozen=True)
class Choice:
    platform: Platform
    archs: tuple[str, ...]
    sanitizers: tuple[str, ...]
    build_type: str
    #: The C++ compiler that hipcc runs on host.
    cxx: tuple[str, ...]

    @classmethod
    def of(
        cls,
        settings: Settings,
        *,
        platform: str,
        arch: str,
        sanitize: str,
        build_type: str,
        cxx: str,
    ) -> "Choice":
        """Makes a choice from the options. An empty value is detected from the machine."""
        name = platform.lower() or "auto"
        must_detect = name == "auto" or (name != "host" and not arch)
        machine = detect(settings) if must_detect else Machine()
        chosen = default_platform(machine) if name == "auto" else platform_named(name)
        archs = choose_archs(chosen, arch, machine, settings)
        compiler = shlex.split(cxx) or require_cxx(settings)
        return cls(chosen, archs, parse_sanitizers(sanitize), build_type, tuple(compiler))


def write_cmake_toolchain(folder: Path, choice: Choice, settings: Settings) -> None:
    if choice.platform is not Platform.HOST and {*choice.sanitizers} - {"gpu"}:
        raise WorkspaceError(
            f"for {choice.platform}, an ordinary project supports only the gpu sanitizer; put the "
            "compiler's own options in CMAKE_HIP_FLAGS, or build with `--platform host`"
        )
    cxx = list(choice.cxx)
    if choice.platform is Platform.HOST:
        # Such projects choose between AMD and NVIDIA, and stop if neither is defined.
        cxx.append("-D__HIP_PLATFORM_AMD__=1")
    wanted = Wanted(choice.archs, cxx, settings.environ.get("HIPCXX", ""), choice.sanitizers)
    toolchain = write_toolchain(
        folder, choice.platform, wanted, build_type=choice.build_type, settings=settings
    )
    if choice.platform is Platform.HOST:
        write_if_changed(folder / "bin/hip-c++", toolchain.hipcc.read_bytes(), executable=True)
    files = {f"{choice.platform}.cmake": "platform.cmake"}
    files |= {} if choice.platform is Platform.AMD else _PACKAGE
    for source, name in files.items():
        write_if_changed(folder / "lib/cmake" / name, (sources.CMAKE / "hip" / source).read_bytes())
    compiler, flags = language_compiler(choice.platform, toolchain.rocm_path, wanted, settings)
    variables = {
        "_ROCMTEST_HIP_ARCHS": ";".join(choice.archs),
        "_ROCMTEST_HIP_COMPILER": compiler,
        "_ROCMTEST_HIP_FLAGS": shlex.join(flags),
        "_ROCMTEST_ROCM_PATH": toolchain.rocm_path,
    }
    # A build folder remembers its options by these, and RocmTest.cmake reads them too.
    remembered = {
        "ROCMTEST_PLATFORM": choice.platform,
        "ROCMTEST_ARCH": ",".join(choice.archs),
        "ROCMTEST_SANITIZE": ",".join(choice.sanitizers),
        "ROCMTEST_PYTHON": sys.executable,
        "_ROCMTEST_CXX": shlex.join(choice.cxx),
    }
    lines = [
        "# Makes CMake build an ordinary HIP project for one platform. rocmtest writes this file.",
        'set(_ROCMTEST_HIP_FOLDER "${CMAKE_CURRENT_LIST_DIR}")',
        *(f"set({name} {quoted(value)})" for name, value in variables.items()),
        *(
            f'set({name} {quoted(value)} CACHE STRING "" FORCE)'
            for name, value in remembered.items()
        ),
        'include("${CMAKE_CURRENT_LIST_DIR}/lib/cmake/platform.cmake")\n',
    ]
    write_if_changed(folder / TOOLCHAIN_FILE, os.fsencode("\n".join(lines)))


def write_ordinary_toolchain(
    build_dir: Path, values: Mapping[str, str], settings: Settings
) -> bool:
    """Writes the toolchain into a build folder, and returns True if that changed its hipcc.

    `values` are those of CMake's cache, overridden by the user's options.
    """
    # A project may have build types of its own.
    build_type = values.get("CMAKE_BUILD_TYPE", "")
    choice = Choice.of(
        settings,
        platform=values.get("ROCMTEST_PLATFORM", ""),
        arch=values.get("ROCMTEST_ARCH", ""),
        sanitize=values.get("ROCMTEST_SANITIZE", ""),
        build_type=build_type if build_type.lower() in map(str.lower, BUILD_TYPES) else "",
        cxx=values.get("_ROCMTEST_CXX", ""),
    )
    before = cache_of(build_dir).get("ROCMTEST_PLATFORM")
    if before not in (None, choice.platform.value):
        raise WorkspaceError(
            f"{build_dir} was made for {before}, not {choice.platform}; "
            "choose another folder with --build-dir, or delete this one"
        )
    hipcc = build_dir / TOOLCHAIN / "bin/hipcc"
    earlier = hipcc.read_bytes() if before else None
    write_cmake_toolchain(build_dir / TOOLCHAIN, choice, settings)
    on_host = ": kernels will run on the CPU and test no GPU"
    detail = f" {','.join(choice.archs)}" if choice.archs else on_host
    print(f"-- rocmtest: building for {choice.platform}{detail}", flush=True)
    return earlier not in (None, hipcc.read_bytes())
