"""Lets a user's Python tests see the packages of the Python that started the .pyz.

The libraries in the .pyz come first on `sys.path`. For a user's tests, they are replaced by a
folder that has only those which the machine lacks. Moving ours to the end would not work, since an
xdist worker imports pytest from execnet's folder before it is told the path.
"""

import contextlib
import importlib.util
import os
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from importlib import metadata
from pathlib import Path

from rocmtest.workspace import sources

#: We use private parts of these packages, so the copies in the .pyz are always used.
_RUNNER = "pytest _pytest pluggy execnet xdist pytest_xdist pytest_rerunfailures"
_MODULES = {"pyyaml": "yaml", "protobuf": "google.protobuf", "google": "google.protobuf"}
#: pytest does not start with an older release of one of these.
_FOR_PYTEST = {"packaging": (20,), "pygments": (2, 7), "iniconfig": (1,)}
if sys.version_info < (3, 11):
    _FOR_PYTEST |= {"typing_extensions": (4, 6), "exceptiongroup": (1,), "tomli": (1, 2)}
#: Our trace fixtures and benchmarks need these, which a plain pytest suite does not use.
_FOR_OUR_FEATURES = {"protobuf": (4, 22), "urllib3": (2,)}


def prefer_the_machines_packages(*, uses_our_features: bool) -> None:
    ours = sources.PACKAGE.parent / sources.LIBRARIES
    place = sys.path.index(str(ours))
    del sys.path[place]
    names = sorted(name for name in os.listdir(ours) if name != "__pycache__")
    too_old = _too_old(_FOR_PYTEST | (_FOR_OUR_FEATURES if uses_our_features else {}))
    for package, version in too_old.items():
        fault = f"{package} {version} of {sys.executable} is too old for rocmtest"
        print(f"Warning: {fault}, so the tests see the one in this file", file=sys.stderr)
    always = {*_RUNNER.split(), *map(_module_of, too_old)}
    kept = [n for n in names if _module_of(n) in always or not _machine_has(_module_of(n))]
    sys.path.insert(place, str(ours if kept == names else _folder_with(kept, ours)))


def broken_plugins(arguments: Sequence[str]) -> Iterator[str]:
    """Yields a message for each plugin that cannot load. pytest's own error does not name it."""
    for point in metadata.entry_points(group="pytest11"):
        if not any(word.endswith(f"no:{point.name}") for word in arguments):
            try:
                point.load()
            except Exception as error:
                yield (
                    f"the plugin {point.name} of {sys.executable} does not load into this file's "
                    f"pytest ({error}); upgrade it, or give -p no:{point.name} to run without it"
                )


def _too_old(least: Mapping[str, tuple[int, ...]]) -> dict[str, str]:
    versions = {}
    for package in least:
        with contextlib.suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package) or ""
    return {
        package: version
        for package, version in versions.items()
        if tuple(map(int, re.findall(r"\d+", version))) < least[package]
    }


def _module_of(entry: str) -> str:
    name = entry.removesuffix(".py").partition("-")[0].lower()
    return _MODULES.get(name, name)


def _machine_has(module: str) -> bool:
    with contextlib.suppress(ImportError, ValueError):
        return bool((spec := importlib.util.find_spec(module)) and spec.origin)
    return False


def _folder_with(names: list[str], ours: Path) -> Path:
    folder = ours.with_name(f"{ours.name}-{zlib.crc32(' '.join(names).encode()):08x}")
    if not folder.is_dir():
        with tempfile.TemporaryDirectory(dir=ours.parent) as scratch:
            left_out = set(os.listdir(ours)).difference(names)
            new = shutil.copytree(
                ours, Path(scratch, "new"), ignore=lambda at, _: left_out if at == str(ours) else ()
            )
            with contextlib.suppress(OSError):  # Another run has got there first.
                new.rename(folder)
    return folder
