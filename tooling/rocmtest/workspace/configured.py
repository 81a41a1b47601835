"""Tells whether configuring a build folder again could change anything that CMake would miss.

CMake watches the project's own files. This module watches everything else that can change the
choice of GPU or compiler.
"""

import os
import re
import sys
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import files_under, write_if_changed
from rocmtest.workspace import sources

_STAMP = "CMakeFiles/rocmtest/configured"
_VARIABLES = re.compile(r"(ROC|HIP|HSA|CUDA|NV|CMAKE|GPU|PKG_CONFIG).*|.*(PATH|FLAGS|_ROOT)|CC|CXX")
#: These files change when a package is installed, or when a GPU's driver starts.
_SYSTEM = ("/usr/include", "/etc/ld.so.cache", "/opt", "/dev/kfd", "/dev/dri", "/dev/nvidiactl")


def is_configured(
    build_dir: Path, cache: Mapping[str, str], definitions: Sequence[str], settings: Settings
) -> bool:
    """`definitions` are each NAME=VALUE or NAME:TYPE=VALUE."""
    stamp = build_dir / _STAMP
    pairs = (text.partition("=") for text in definitions)
    return (
        stamp.is_file()
        and all(cache.get(name.partition(":")[0]) == value for name, _, value in pairs)
        and stamp.read_bytes() == _surroundings(settings)
    )


def forget_configuring(build_dir: Path) -> None:
    (build_dir / _STAMP).unlink(missing_ok=True)


def note_configured(build_dir: Path, settings: Settings) -> None:
    write_if_changed(build_dir / _STAMP, _surroundings(settings))


def _surroundings(settings: Settings) -> bytes:
    variables = sorted(pair for pair in settings.environ.items() if _VARIABLES.fullmatch(pair[0]))
    ours = (sources.PACKAGE, sources.CMAKE, sources.INCLUDE)
    paths = [*_SYSTEM, *settings.search_path().split(os.pathsep)]
    paths += sorted(str(path) for folder in ours for path in files_under(folder).values())
    times = [(path, os.stat(path).st_mtime_ns) for path in paths if os.path.exists(path)]
    return b"%08x\n" % zlib.crc32(ascii((sys.executable, variables, times)).encode())
