"""Steps in the current environment. Each is the `rocmtest` subcommand of the same name."""

import os
import shlex
import sys
from collections.abc import Sequence
from pathlib import Path

from invoke.context import Context
from invoke.exceptions import Exit
from invoke.tasks import task

_TOOLING = str(Path(__file__).absolute().parent / "tooling")
_LISTS = ["arch", "hit", "define"]
_BUILD_HELP = {
    "platform": "amd, nvidia or host (default: follows the GPU found)",
    "arch": "such as gfx90a or sm_90; repeatable",
    "build-type": "Release, RelWithDebInfo, Debug or MinSizeRel",
    "sanitize": "such as address,undefined; none takes them away",
    "hit": "[LABEL=]ROOT: build this HIT tree in place of the suites; repeatable",
    "define": "NAME=VALUE for CMake; repeatable",
}


def _rocmtest(step: str, *words: str, **options: str | Sequence[str] | None) -> None:
    sys.path.insert(0, _TOOLING)
    try:
        from rocmtest.cli import main
        from rocmtest.process import guard
    except ModuleNotFoundError as error:
        root = shlex.quote(os.path.dirname(_TOOLING))
        raise Exit(f"{error.name} is missing; run `pip install -e {root}` first") from error
    flags = [
        f"--{name.replace('_', '-')}={value}"
        for name, given in options.items()
        for value in ([given] if isinstance(given, str) else given or ())
        if value
    ]
    if step == "run":
        guard.start()  # `main` does not fork a program that calls it
    try:
        main([step, *flags, *words])
    except SystemExit as end:
        if end.code:  # otherwise go on, for `invoke build test`
            raise


@task(iterable=_LISTS, help=_BUILD_HELP.copy(), auto_shortflags=False)
def configure(
    _: Context,
    platform: str = "",
    arch: Sequence[str] | None = None,
    build_type: str = "",
    sanitize: str = "",
    build_dir: str = "",
    hit: Sequence[str] | None = None,
    runtime: str = "",
    compiler: str = "",
    lib_type: str = "",
    define: Sequence[str] | None = None,
) -> None:
    """Prepare a build folder without compiling."""
    _rocmtest("configure", **{name: value for name, value in locals().items() if name != "_"})


@task(iterable=_LISTS, help=_BUILD_HELP.copy(), auto_shortflags=False)
def build(
    _: Context,
    platform: str = "",
    arch: Sequence[str] | None = None,
    build_type: str = "",
    sanitize: str = "",
    build_dir: str = "",
    hit: Sequence[str] | None = None,
    runtime: str = "",
    compiler: str = "",
    lib_type: str = "",
    define: Sequence[str] | None = None,
    jobs: str = "",
) -> None:
    """Configure and compile the test programs."""
    _rocmtest("build", **{name: value for name, value in locals().items() if name != "_"})


@task(auto_shortflags=False)
def install(_: Context, prefix: str = "build/install", build_dir: str = "") -> None:
    """Install the built programs and rocprofsys-tests.pyz."""
    _rocmtest("install", prefix=prefix, build_dir=build_dir)


@task(auto_shortflags=False)
def package(_: Context, dist_dir: str = "") -> None:
    """Build rocprofsys-tests.pyz alone."""
    _rocmtest("package", dist_dir=dist_dir)


@task(auto_shortflags=False, help={"args": "more pytest arguments; or put them after --"})
def test(
    _: Context, build_dir: str = "", jobs: str = "auto", extended: bool = False, args: str = ""
) -> None:
    """Run the tests."""
    words = ["-n", jobs, *["--extended"] * extended, *shlex.split(args)]
    # Invoke joins what follows -- into one string, which loses its quoting.
    words += sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
    _rocmtest("run", *words, build_dir=build_dir)


@task(auto_shortflags=False)
def clean(_: Context, build_dir: str = "") -> None:
    """Delete the build folder."""
    _rocmtest("clean", build_dir=build_dir)
