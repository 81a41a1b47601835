"""How the ROCm under test was built and installed."""

import re
import shutil
from dataclasses import dataclass

from rocmtest.config.settings import Settings
from rocmtest.system.host import first_match
from rocmtest.system.probing import ask
from rocmtest.system.rocm import conda_version, recorded_version

_INSTALLED = {
    "dpkg": ["dpkg-query", "--show", "--showformat=${db:Status-Status}", "rocm-dev"],
    "rpm": ["rpm", "--query", "--queryformat=installed", "rocm-dev"],
}
#: libdebuginfod.so and the ROCm Debug Agent are in every build.
_DEBUG_FILE = re.compile(r"(?i)debug(?!infod|-agent)")


@dataclass(frozen=True)
class Rocm:
    folder: str
    chosen_because: str
    version: str | None
    build_type: str | None
    lib_type: str | None
    package_manager: str | None
    package_manager_version: str | None
    install_type: str | None


def read_rocm(settings: Settings) -> Rocm:
    root, path = settings.rocm_path, settings.search_path()
    # rocminfo and rocm-smi give only their own versions, which are not ROCm's.
    version = recorded_version(root) or first_match(
        r"ROCm version:\s*(\d[^\s|]*)", ask(settings, "amd-smi", "version")
    )
    names = [each.name for each in settings.rocm.lib.glob("*")]
    shared = any(".so" in n or n.endswith(".dll") for n in names)
    static = any(n.endswith(".a") for n in names)
    in_conda = bool(conda_version(root))
    of_therock = settings.rocm.exclusive or (root / "share/therock").is_dir()
    build_type = "TheRock" if of_therock else "conda" if in_conda else "Release"
    # The libraries of conda and of a distribution lie among those of everything else.
    if not (in_conda or settings.rocm.is_system) and any(map(_DEBUG_FILE.search, names)):
        build_type = "Debug"
    managers = (name for name in _INSTALLED if shutil.which(name, path=path))
    manager = "conda" if in_conda else next(managers, None)
    # Packages do not own a TheRock tree, even on a machine that has them.
    packaged = (
        in_conda
        or settings.rocm.is_system
        or (
            manager
            and not settings.rocm.exclusive
            and ask(settings, *_INSTALLED[manager], path=path) == "installed"
        )
    )
    return Rocm(
        folder=str(root),
        chosen_because=settings.rocm.reason,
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
        and first_match(r"(\d+(?:\.\d+)+)", ask(settings, manager, "--version", path=path)),
        install_type="package" if packaged else "source" if names or version else None,
    )
