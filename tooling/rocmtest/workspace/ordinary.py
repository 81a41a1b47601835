"""An ordinary CMake project, which is built with our toolchain file and tested through CTest."""

import os
import re
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.workspace import sources
from rocmtest.workspace.cmake import cache_of, has_our_toolchain
from rocmtest.workspace.project import Project
from rocmtest.workspace.sanitizers import parse_sanitizers
from rocmtest.workspace.shipping.suite import manifest_of, read_suite
from rocmtest.workspace.tree import WorkspaceError, names_in

#: The toolchain's place in a build folder. RocmTest.cmake writes its own hipcc beside it.
TOOLCHAIN = Path("CMakeFiles/rocmtest/toolchain")


def ordinary_build_dir(build_dir: Path | None, settings: Settings) -> Path | None:
    """Returns the build folder whose CTest tests run if none are named. `build_dir` is the option.

    It is one that `rocmtest build` made for an ordinary project, or one that CMake made for the
    current folder. A folder that has our own kinds of tests is never the answer.
    """
    here = Path.cwd()
    if settings.install_dir or (not build_dir and Project.around(here)):
        return None
    folder = build_dir or settings.build_dir or here / "build"
    if names_in(folder) or not (home := cache_of(folder).get("CMAKE_HOME_DIRECTORY")):
        return None
    # ROCPROFSYS_BUILD_DIR may name the profiler's build, which the bundled suites test.
    is_for_here = os.path.realpath(home) == os.path.realpath(here) and folder != settings.build_dir
    return folder if is_for_here or was_made_as_ordinary(folder) else None


def sanitizers_in(build_dir: Path) -> tuple[str, ...]:
    """Returns the sanitizers that a build folder of any kind was configured with."""
    if manifest := manifest_of(build_dir):
        return parse_sanitizers(read_suite(manifest).ctest.get("sanitizers", ""))
    return parse_sanitizers(cache_of(build_dir).get("ROCMTEST_SANITIZE", ""))


def project_description(build_dir: Path) -> str:
    """Says which project the folder holds and what it was built for, if our toolchain built it."""
    cache = cache_of(build_dir)
    if not has_our_toolchain(cache):
        return ""
    name, platform = cache.get("CMAKE_PROJECT_NAME"), cache.get("ROCMTEST_PLATFORM")
    archs = cache.get("ROCMTEST_ARCH")
    detail = f" {archs}" if archs else ", so kernels run on the CPU"
    return f"{name}, built for {platform}{detail}"


def was_made_as_ordinary(build_dir: Path) -> bool:
    return (build_dir / TOOLCHAIN).is_dir() and has_our_toolchain(cache_of(build_dir))


def ordinary_sources(build_dir: Path, settings: Settings) -> Path | None:
    """Returns the ordinary project that this folder builds, or would build if it is new."""
    here, cache = Path.cwd(), cache_of(build_dir)
    if was_made_as_ordinary(build_dir):
        return Path(cache["CMAKE_HOME_DIRECTORY"])
    lists = here / "CMakeLists.txt"
    if cache or not lists.is_file() or Project.around(here):
        return None
    # The profiler's variables say that the bundled suites are meant, even among its own sources.
    is_for_suites = settings.source_dir or build_dir == settings.build_dir
    if is_for_suites or here.is_relative_to(sources.suites_folder(settings).resolve()):
        return None
    if not re.search(rb"(?im)^[^#\n]*\bproject\s*\(", lists.read_bytes()):
        raise WorkspaceError(f"{lists} has no project(); build from the project's top folder")
    return here
