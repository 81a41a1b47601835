"""Which ROCm is under test, and how it was built and installed."""

import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import SettingError, Settings
from rocmtest.system.detect import PROBE_SECONDS
from rocmtest.system.host import first_match, read

_VERSION_FILES = (".info/version-rocm", ".info/version", "share/rocm/version")
_INSTALLED = {
    "dpkg": ["dpkg-query", "--show", "--showformat=${db:Status-Status}", "rocm-dev"],
    "rpm": ["rpm", "--query", "--queryformat=installed", "rocm-dev"],
}


@dataclass(frozen=True)
class Rocm:
    folder: str
    version: str | None
    build_type: str | None
    lib_type: str | None
    package_manager: str | None
    package_manager_version: str | None
    install_type: str | None


def therock_bin_dir(settings: Settings) -> Path | None:
    named = settings.environ.get("THEROCK_BIN_DIR")
    if not named:
        return None
    folder = Path(os.path.abspath(os.path.expanduser(named)))
    if not folder.is_dir():
        raise SettingError(
            f"THEROCK_BIN_DIR names {folder}, which is not a folder; correct or unset it"
        )
    return folder


def rocm_root(settings: Settings) -> Path:
    named = therock_bin_dir(settings)
    return named.parent if named else settings.rocm_path


def ask(settings: Settings, name: str, *arguments: str) -> str:
    """What a tool prints, or nothing if it is missing or fails."""
    folder = therock_bin_dir(settings) or settings.rocm_path / "bin"
    if not (program := shutil.which(name, path=settings.search_path(folder))):
        return ""
    try:
        finished, text = process.capture(
            [program, *arguments], timeout=PROBE_SECONDS, env=settings.environ
        )
    except process.CannotStart:
        return ""
    return text if finished.ok else ""


def parse_version(text: str) -> tuple[int, ...] | None:
    """The leading numbers, padded to three."""
    found = re.match(r"\s*(\d+)(?:\.(\d+))?(?:\.(\d+))?", text)
    return found and tuple(map(int, found.groups("0")))


def rocm_version(rocm_path: Path) -> tuple[int, ...] | None:
    """From files alone, so that a marker can ask without starting a program."""
    return parse_version(_recorded_version(rocm_path))


def _recorded_version(root: Path) -> str:
    """As it is written, such as 7.0.2-41. One that starts with a number is preferred."""
    texts = [text for name in _VERSION_FILES if (text := read(root / name))]
    return next(filter(parse_version, texts), texts[0] if texts else "")


def read_rocm(settings: Settings) -> Rocm:
    root = rocm_root(settings)
    # rocminfo and rocm-smi give only their own versions, which are not ROCm's.
    version = _recorded_version(root) or first_match(
        r"ROCm version:\s*(\d[^\s|]*)", ask(settings, "amd-smi", "version")
    )
    names = [path.name for path in root.glob("lib/*")]
    shared, static = any(".so" in n for n in names), any(n.endswith(".a") for n in names)
    build_type = "Debug" if any("debug" in name.lower() for name in names) else "TheRock"
    managers = (name for name in _INSTALLED if shutil.which(name, path=settings.search_path()))
    manager = next(managers, None)
    # Packages do not own a TheRock tree, even on a machine that has them.
    packaged = (
        manager
        and root == settings.rocm_path
        and ask(settings, *_INSTALLED[manager]) == "installed"
    )
    return Rocm(
        folder=str(root),
        version=version,
        build_type=build_type if names else None,
        lib_type="both"
        if shared and static
        else "shared"
        if shared
        else "static"
        if static
        else None,
        package_manager=manager,
        package_manager_version=manager
        and first_match(r"(\d+(?:\.\d+)+)", ask(settings, manager, "--version")),
        install_type="package" if packaged else "source" if names or version else None,
    )
