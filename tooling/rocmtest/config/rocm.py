"""Decides which ROCm is used for everything: compiling, detection, profilers and benchmarks."""

import fnmatch
import os
import platform
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.errors import SettingError
from rocmtest.process.conventions import WINDOWS
from rocmtest.process.leak_checker import without_leak_checker

_PACKAGED = Path("/opt/rocm")
_SYSTEM = Path("/usr")
_RUNTIME = "amdhip64*.dll" if WINDOWS else "libamdhip64.so*"
#: The first call unpacks the headers and the compiler.
_SDK_SECONDS = 600.0


@dataclass(frozen=True)
class RocmChoice:
    root: Path
    #: Why it was chosen. The text is shown in brackets after the folder.
    reason: str
    #: Whether it must be used alone, with nothing that it lacks taken from another ROCm.
    exclusive: bool = False
    #: Where its programs are, if not in `bin`.
    named_bin: Path | None = None

    def __str__(self) -> str:
        return f"{self.root} ({self.reason}{'' if self.root.is_dir() else '; it is not there'})"

    @property
    def bin(self) -> Path:
        return self.named_bin or self.root / "bin"

    @property
    def is_system(self) -> bool:
        """Says whether this is a distribution's ROCm, whose folders are searched anyway."""
        return self.root == _SYSTEM

    @property
    def lib(self) -> Path:
        """Where its shared libraries are."""
        return self.bin if WINDOWS else runtime_folder(self.root) or self.root / "lib"


def choose_rocm(environ: Mapping[str, str], built_with: Path | None = None) -> RocmChoice:
    """Chooses the ROCm. `built_with` is the one that the tree under test was compiled with."""
    if named := _folder_in(environ, "THEROCK_BIN_DIR"):
        if not named.is_dir():
            raise SettingError(
                f"THEROCK_BIN_DIR names {named}, which is not a folder; correct or unset it"
            )
        return RocmChoice(named.parent, "named by THEROCK_BIN_DIR", True, named)
    if named := _folder_in(environ, "ROCM_PATH"):
        return RocmChoice(named, "named by ROCM_PATH")
    # Before ROCm 6 this named a folder inside ROCm.
    if (named := _folder_in(environ, "HIP_PATH")) and named.parent != _PACKAGED and _is_rocm(named):
        inner = named.name == "hip" and _is_rocm(named.parent)
        return RocmChoice(named.parent if inner else named, "named by HIP_PATH")
    if WINDOWS:
        newest = RocmChoice(_newest_sdk(environ), "the usual place")
        return next(_activated(environ), newest)
    unasked = [
        (built_with, "the tests were built with it"),
        (_PACKAGED, "the usual place"),
        (linked_from(_SYSTEM / "bin"), "installed by the system's packages"),
    ]
    found = (RocmChoice(root, why) for root, why in unasked if root and _is_rocm(root))
    usual = RocmChoice(_PACKAGED, "the usual place")
    return next(_activated(environ), None) or next(found, usual)


def runtime_folder(root: Path) -> Path | None:
    """Returns the folder that holds the HIP runtime."""
    names = ["bin"] if WINDOWS else ["lib", "lib64", f"lib/{platform.machine()}-linux-gnu"]
    return next(filter(has_runtime, (root / name for name in names)), None)


def has_runtime(folder: Path) -> bool:
    return runtime_in(folder) is not None


def runtime_in(folder: Path) -> Path | None:
    """Returns the HIP runtime's library in this folder, if it has one."""
    try:
        names = fnmatch.filter(os.listdir(folder), _RUNTIME)
    except OSError:
        return None
    return folder / min(names) if names else None


def _folder_in(environ: Mapping[str, str], name: str) -> Path | None:
    value = environ.get(name)
    return Path(os.path.abspath(os.path.expanduser(value))) if value else None


def _is_rocm(root: Path) -> bool:
    marks = ("bin/hipcc", "bin/amdclang++", ".info/version", "bin/hipcc.exe", "bin/hipInfo.exe")
    return any(os.path.exists(root / mark) for mark in marks) or bool(runtime_folder(root))


def _newest_sdk(environ: Mapping[str, str]) -> Path:
    """AMD's HIP SDK for Windows has a folder for each version."""
    home = Path(environ.get("PROGRAMFILES", "C:/Program Files"), "AMD/ROCm")
    versions = filter(_is_rocm, home.glob("[0-9]*"))
    return max(versions, key=lambda v: list(map(int, re.findall(r"\d+", v.name))), default=home)


def _activated(environ: Mapping[str, str]) -> Iterator[RocmChoice]:
    """A virtual environment, a conda environment and a module all put their `bin` on PATH."""
    for entry in filter(None, environ.get("PATH", "").split(os.pathsep)):
        folder = Path(os.path.abspath(entry))
        if sdk := shutil.which("rocm-sdk", path=folder):
            yield RocmChoice(_wheels_root(Path(sdk), environ), f"pip's wheels, from {sdk}")
        is_own = folder.name == "bin" and folder.resolve() != _SYSTEM / "bin"
        if is_own and _is_rocm(root := linked_from(folder)) and root != _SYSTEM:
            yield RocmChoice(root, f"{folder} is on PATH")


def linked_from(folder: Path) -> Path:
    """AMD's packages link hipcc into /usr/bin, and people do the same into folders of their own."""
    hipcc = folder / "hipcc"
    linked = os.path.islink(hipcc) and hipcc.resolve().parent.name == "bin"
    return hipcc.resolve().parents[1] if linked else folder.parent


def _wheels_root(sdk: Path, environ: Mapping[str, str]) -> Path:
    env = without_leak_checker(environ)
    try:
        finished, text = process.capture([sdk, "path", "--root"], timeout=_SDK_SECONDS, env=env)
    except process.CannotStart as error:
        raise SettingError(f"{error}; fix it, or name a ROCm with ROCM_PATH") from error
    last_line = text.strip().rpartition("\n")[2]
    if finished.ok and os.path.isabs(last_line):
        return Path(last_line)
    # It fails without rocm[devel], which a machine that only runs tests does not need.
    packages = "Lib/site-packages" if WINDOWS else "lib*/python*/site-packages"
    if core := next(sdk.parents[1].glob(f"{packages}/_rocm_sdk_core"), None):
        return core
    raise SettingError(
        f"{finished.command_line} {finished.ending}: {last_line}; fix it, or name a "
        "ROCm with ROCM_PATH"
    )
