"""Builds rocprofsys-tests.pyz, a project's own or a shipped suite's, with shiv."""

import hashlib
import platform
import sys
import tempfile
import zipfile
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.files import files_under, mirror, write_if_changed
from rocmtest.process.conventions import require_linux
from rocmtest.workspace import sources
from rocmtest.workspace.project import OUR_NAME, Project
from rocmtest.workspace.tree import WorkspaceError, pyz_name

#: This limits rocmtest's own .pyz. A project's data may be of any size.
SIZE_LIMIT = 8_000_000
_OLDEST_PYTHON = "3.10"
_SHEBANG = b"#!/usr/bin/env python3\n"


def build_pyz(destination: Path, suites: Path, settings: Settings, project: Project | None) -> Path:
    pyz = destination / pyz_name(project.name if project else OUR_NAME)
    files = sources.package_files(suites) | (project.shipped_files() if project else {})
    archive = _archive_of(files, "main", settings)
    if len(archive) > SIZE_LIMIT and not project:
        raise WorkspaceError(
            f"{pyz.name} would be {len(archive):,} bytes and the limit is {SIZE_LIMIT:,}; "
            f"look for large files in {suites}"
        )
    write_if_changed(pyz, archive, executable=True)
    return pyz


def build_suite_pyz(destination: Path, name: str, settings: Settings) -> Path:
    """Builds a .pyz that runs the shipped suite beside it or inside it."""
    files = sources.package_files(sources.ROOT / "suites")
    archive = _archive_of(files, "main_of_suite", settings)
    write_if_changed(pyz := destination / pyz_name(name), archive, executable=True)
    return pyz


def _archive_of(files: dict[Path, Path], function: str, settings: Settings) -> bytes:
    require_linux("building the .pyz")
    libraries = _pinned("requirements.txt", settings)
    shiv = _pinned("build-requirements.txt", settings)
    with tempfile.TemporaryDirectory(prefix="rocmtest-pyz-") as name:
        scratch = Path(name)
        pinned = files_under(libraries).items()
        portable = {sources.LIBRARIES / n: path for n, path in pinned if _is_portable(n)}
        mirror(portable | files, scratch / "site-packages")
        for record in (scratch / "site-packages").glob(f"{sources.LIBRARIES}/*.dist-info/RECORD"):
            _drop_scripts_from(record)
        (scratch / "site-packages/rocmtest.pth").write_text(f"{sources.LIBRARIES}\n")
        command = [sys.executable, "-m", "shiv", "--reproducible", "--uncompressed"]
        command += ["--site-packages", "site-packages", "-o", "shiv.pyz"]
        command += ["--entry-point", f"rocmtest.cli._pyz:{function}"]
        _check("shiv", command, scratch, {**settings.environ, "PYTHONPATH": str(shiv)})
        _with_our_entry_point(scratch / "shiv.pyz", scratch / "ours.pyz")
        return (scratch / "ours.pyz").read_bytes()


def _pinned(requirements: str, settings: Settings) -> Path:
    """Returns the cache's folder of pinned packages. Only the first call downloads them."""
    pins = sources.ZIPAPP / requirements
    key = hashlib.sha256(pins.read_bytes() + platform.machine().encode()).hexdigest()[:16]
    folder = settings.cache_dir / "pinned" / key
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as name:
            command = [sys.executable, "-m", "pip", "install", "--requirement", str(pins)]
            # pip would judge markers by the running Python, so the pins list every dependency.
            command += ["--no-deps", "--only-binary=:all:", f"--python-version={_OLDEST_PYTHON}"]
            command += ["--no-compile", "--target", "packages"]
            _check("pip", command, Path(name), dict(settings.environ))
            if not folder.is_dir():  # Another build may have got there first.
                Path(name, "packages").rename(folder)
    return folder


def _is_portable(name: Path) -> bool:
    """Extensions built for one Python version are left out: their packages work without them."""
    one_version_only = name.suffix == ".so" and not name.name.endswith(".abi3.so")
    # Scripts hold the path of the Python that installed them.
    return not (one_version_only or name.parts[0] == "bin")


def _drop_scripts_from(record: Path) -> None:
    """Keeps the rest of the list, from which pytest learns which modules belong to a plugin."""
    lines = record.read_bytes().splitlines(keepends=True)
    record.write_bytes(b"".join(line for line in lines if not line.startswith(b"../")))


def _with_our_entry_point(original: Path, result: Path) -> None:
    """Replaces shiv's entry point, which fails to unpack if the home folder is read-only."""
    ours = {
        "__main__.py": sources.ZIPAPP / "__main__.py",
        "_rocmtest_cache.py": sources.PACKAGE / "cache.py",
    }
    result.write_bytes(_SHEBANG)
    with zipfile.ZipFile(original) as old, zipfile.ZipFile(result, "a") as new:
        for entry in old.infolist():
            if entry.filename not in ours:
                new.writestr(entry, old.read(entry), zipfile.ZIP_DEFLATED)
        for name, path in ours.items():
            new.writestr(zipfile.ZipInfo(name), path.read_bytes())


def _check(tool: str, command: list[str], cwd: Path, env: dict[str, str]) -> None:
    finished, output = process.capture(command, timeout=None, cwd=cwd, env=env)
    if not finished.ok:
        raise WorkspaceError(
            f"cannot build the .pyz: {tool} {finished.ending}. The first build needs pip and "
            f"a package index. It said:\n{output[-2000:].strip()}"
        )
