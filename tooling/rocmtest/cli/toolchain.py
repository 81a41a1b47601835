"""`rocmtest toolchain`."""

import hashlib
from collections.abc import Sequence

import click

from rocmtest.cache import cache_folder
from rocmtest.cli import _options
from rocmtest.config.settings import Settings
from rocmtest.process.conventions import require_linux
from rocmtest.workspace import sources
from rocmtest.workspace.cmake_toolchain import Choice, write_cmake_toolchain


@click.command("toolchain")
@_options.compiler_options
def command(
    platform: str | None, arch: Sequence[str], build_type: str | None, sanitize: Sequence[str]
) -> None:
    """Print a folder with bin/hipcc and toolchain.cmake.

    Use these files to build a Makefile or a plain CMake project with rocmtest's compilers.
    """
    from filelock import FileLock

    require_linux("building tests")
    settings = Settings.read()
    choice = Choice.of(
        settings,
        platform=platform or "",
        arch=",".join(arch),
        sanitize=",".join(sanitize),
        build_type=build_type or "",
        cxx="",
    )
    # A build keeps using its folder, so each choice and each installation of ours has its own.
    key = ascii((choice, sources.ROOT, settings.rocm_path, settings.environ.get("HIPCXX")))
    name = f"{choice.platform}-{hashlib.sha256(key.encode()).hexdigest()[:12]}"
    folder = cache_folder(settings.environ) / "toolchains" / name
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        write_cmake_toolchain(folder, choice, settings)
    click.echo(folder)
