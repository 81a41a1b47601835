"""The profiler's Python bindings, and the interpreters that can load them."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from rocmtest.profilers.errors import Absent
from rocmtest.profilers.installation import Installation

__all__ = ["find_python", "usable_versions"]

_RUNNING = f"3.{sys.version_info.minor}"


def find_python(
    installation: Installation, version: str | None = None, roots: Sequence[Path] = ()
) -> tuple[str, Path]:
    """An interpreter that the bindings were built for, and the folder that they are in.

    `roots` are Python installations, or their bin folders, which come before ours and PATH.
    """
    built = _built_for(installation)
    if version and version not in built:
        raise Absent(f"the profiler's Python bindings are for {', '.join(built)}, not {version}")
    wanted = [version] if version else sorted(built, key=_RUNNING.__ne__)
    preferred = os.pathsep.join(str(f) for root in roots for f in (root / "bin", root))
    for each in wanted:
        if python := shutil.which(f"python{each}", path=preferred):
            return python, built[each]
    for each in wanted:
        on_path = shutil.which(f"python{each}", path=installation.settings.search_path())
        if python := sys.executable if each == _RUNNING else on_path:
            return python, built[each]
    names = " or ".join(f"python{each}" for each in wanted)
    raise Absent(
        f"the profiler's Python bindings need {names}, which is not on PATH; see --python-root-dirs"
    )


def usable_versions(installation: Installation, roots: Sequence[Path]) -> list[str]:
    """Those that have both bindings and an interpreter."""
    usable = []
    for version in _built_for(installation):
        try:
            find_python(installation, version, roots)
        except Absent:
            continue
        usable.append(version)
    return usable


def _built_for(installation: Installation) -> dict[str, Path]:
    packages = sorted(installation.root.glob("lib*/python*/site-packages/rocprofsys"))
    if not packages:
        raise Absent(f"rocprofiler-systems in {installation.root} has no Python bindings")
    built = {
        f"3.{found[1]}": package.parent
        for package in packages
        for extension in sorted(package.rglob("*.so"))
        if (found := re.search(r"\.cpython-3(\d+)", extension.name))
    }
    return built or {_RUNNING: packages[0].parent}
