"""Gives every platform one compiler command that takes hipcc's arguments."""

import os
import re
import shlex
import sys
import tempfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.gpu_sanitizer import gpu_sanitizer_flags
from rocmtest.workspace.platforms import TARGETS
from rocmtest.workspace.tree import WorkspaceError

# NDEBUG is never defined: it would remove the checks of tests that use assert().
BUILD_TYPES = {
    "Release": ["-O2"],
    "RelWithDebInfo": ["-O2", "-g"],
    "Debug": ["-O0", "-g"],
    "MinSizeRel": ["-O1"],
}
_TRIAL_SECONDS = 300


@dataclass(frozen=True)
class Toolchain:
    hipcc: Path
    hip_path: Path
    rocm_path: Path


def write_toolchain(
    folder: Path,
    platform: Platform,
    wanted: Wanted,
    *,
    build_type: str,
    settings: Settings,
) -> Toolchain:
    """Writes hipcc into `folder`, which is laid out like a HIP prefix."""
    by_name = {name.lower(): flags for name, flags in BUILD_TYPES.items()}
    if (build_type.lower() or "release") not in by_name:
        raise WorkspaceError(f"unknown build type {build_type!r}; choose {', '.join(BUILD_TYPES)}")
    compiler = TARGETS[platform].find_compiler(wanted, settings)
    command = list(compiler.command)
    if not compiler.hip_path:
        headers = sources.INCLUDE / platform.value
        command.append(f"-I{headers}")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "include").unlink(missing_ok=True)
        (folder / "include").symlink_to(headers)
    command += by_name[build_type.lower() or "release"]
    if wanted.sanitizers and "-g" not in command:
        # Their reports name lines, for which the first level is enough.
        command.append("-g1" if list(wanted.sanitizers) == ["gpu"] else "-g")
    if platform is Platform.HOST and "gpu" in wanted.sanitizers:
        command += gpu_sanitizer_flags(folder / "lib", wanted, settings)
    template = (sources.CMAKE / f"hipcc/{compiler.script}.sh").read_text()
    wrapper = folder / "bin/hipcc"
    values = {"@COMPILER@": shlex.join(command), "@LINKING@": shlex.join(compiler.linking)}
    if "@REWRITER@" in template:
        values |= _rewriter_values(command)
    script = re.sub("|".join(values), lambda name: values[name[0]], template)
    write_if_changed(wrapper, os.fsencode(script), executable=True)
    if wanted.sanitizers:
        _check_sanitizers(wrapper, wanted.sanitizers, settings)
    return Toolchain(wrapper, compiler.hip_path or folder, compiler.rocm_path or settings.rocm_path)


def _rewriter_values(command: list[str]) -> dict[str, str]:
    start = [sys.executable, "-I", "-S", str(sources.CMAKE / "hipcc/host.py"), str(len(command))]
    code = b"".join(map(Path.read_bytes, sorted(sources.PACKAGE.glob("hostcc/*.py"))))
    return {"@REWRITER@": shlex.join(start), "@DIGEST@": f"{zlib.crc32(code):08x}"}


def _check_sanitizers(hipcc: Path, names: Sequence[str], settings: Settings) -> None:
    """Links a small program, since the sanitizers' libraries are often a separate package."""
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as scratch:
        source = Path(scratch, "trial.cpp")
        source.write_text(
            "int main(int count, char** words) { return *words[count - 1] << count; }\n"
        )
        command = [os.fspath(hipcc), os.fspath(source), "-o", f"{scratch}/trial"]
        finished, said = process.capture(command, timeout=_TRIAL_SECONDS, env=settings.environ)
    if not finished.ok:
        raise WorkspaceError(
            f"this platform's compiler cannot build with the sanitizers {', '.join(names)}; "
            "install their libraries, or build without them. "
            f"It {finished.ending}:\n{said.strip()[-2000:]}"
        )
