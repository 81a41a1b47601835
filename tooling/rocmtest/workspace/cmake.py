"""CMake's cache, its programs and its quoting."""

import os
import re
import shutil
import sysconfig
from collections.abc import Mapping
from pathlib import Path

from rocmtest.config.settings import Settings

_CACHED_PROGRAMS = {
    "cmake": "CMAKE_COMMAND",
    "ctest": "CMAKE_CTEST_COMMAND",
    "ninja": "CMAKE_MAKE_PROGRAM",
}


def quoted(text: object) -> str:
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", str(text)) + '"'


def cache_of(build_dir: Path) -> dict[str, str]:
    path = build_dir / "CMakeCache.txt"
    text = os.fsdecode(path.read_bytes()) if path.is_file() else ""
    return dict(re.findall(r"(?m)^(\w+):\w+=(.*?)\r?$", text))


def has_our_toolchain(cache: Mapping[str, str]) -> bool:
    """Says whether the build was configured with our toolchain file for ordinary projects."""
    return "_ROCMTEST_CXX" in cache


def build_folder_around(path: Path) -> Path | None:
    return next((f for f in (path, *path.parents) if (f / "CMakeCache.txt").is_file()), None)


def find_program(name: str, cache: Mapping[str, str], settings: Settings) -> str | None:
    # CMake's own path is in every compile rule, so changing it would rebuild everything.
    if used_before := shutil.which(cache.get(_CACHED_PROGRAMS[name]) or "/"):
        return used_before
    # pip puts ours beside this Python, whose folder need not be on PATH.
    return shutil.which(name, path=settings.search_path(Path(sysconfig.get_path("scripts"))))
