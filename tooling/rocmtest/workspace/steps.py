"""The steps that users ask for, each of which drives CMake."""

import re
import shutil
import sys
import sysconfig
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.settings import Settings
from rocmtest.workspace import sources
from rocmtest.workspace.platforms import platform_named
from rocmtest.workspace.tree import Tree, WorkspaceError

_COMPILERS = ("c++", "g++", "clang++")


class BuildFailed(WorkspaceError):
    """Some targets failed to build. The others were built, and their tests can run."""

    exit_code = 3


@dataclass(frozen=True)
class BuildOptions:
    """What is left out stays as the build folder has it."""

    platform: str | None = None
    arch: Sequence[str] = ()
    build_type: str | None = None
    #: HIT roots to build in place of the bundled suites, each PATH or LABEL=PATH.
    hit: Sequence[str] = ()
    runtime: str | None = None
    compiler: str | None = None
    lib_type: str | None = None
    #: CMake variables, each NAME=VALUE.
    define: Sequence[str] = ()


def configure(build_dir: Path, options: BuildOptions, settings: Settings) -> None:
    if options.platform:
        platform_named(options.platform)
    cache = _cache_of(build_dir)
    command = [_program("cmake", settings), "-S", str(sources.suites_folder(settings))]
    command += ["-B", str(build_dir), f"-DROCMTEST_PYTHON={sys.executable}"]
    if not cache:
        _require_compiler(settings)
    elif cache.get("CMAKE_PROJECT_NAME") != "rocmtest":
        raise WorkspaceError(
            f"{build_dir} is another project's build folder; choose a new one with --build-dir"
        )
    if cache.get("CMAKE_GENERATOR", "Ninja") == "Ninja":
        command += ["-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={_program('ninja', settings)}"]
    variables = {
        "ROCMTEST_PLATFORM": options.platform,
        "ROCMTEST_ARCH": ",".join(options.arch),
        "CMAKE_BUILD_TYPE": options.build_type,
        "ROCMTEST_HIT": ";".join(root.replace(";", r"\;") for root in options.hit),
        "ROCMTEST_HIT_RUNTIME": options.runtime,
        "ROCMTEST_HIT_COMPILER": options.compiler,
        "ROCMTEST_HIT_LIB_TYPE": options.lib_type,
    }
    given = {name: value for name, value in variables.items() if value}
    command += [f"-D{name}={value}" for name, value in given.items()]
    command += [f"-D{definition}" for definition in options.define]
    if process.run_in_view(command, env=settings.environ):
        # CMake keeps rejected values, which would then fail every later command too.
        _restore(build_dir, cache, [*given, *(re.split("[:=]", d)[0] for d in options.define)])
        raise WorkspaceError(f"{build_dir} could not be configured; the cause is above")


def build(build_dir: Path, settings: Settings, *, jobs: int | None = None) -> None:
    command = [_program("cmake", settings), "--build", str(build_dir)]
    command += ["--parallel", str(jobs)] if jobs else []
    keep_going = ["-k", "0"] if _cache_of(build_dir).get("CMAKE_GENERATOR") == "Ninja" else ["-k"]
    if process.run_in_view([*command, "--", *keep_going], env=settings.environ):
        raise BuildFailed(
            "some targets failed to build (see above); their tests will fail, the rest can run"
        )


def install(build_dir: Path, prefix: Path, settings: Settings) -> None:
    if not (Tree.at(build_dir) and _cache_of(build_dir)):
        raise WorkspaceError(f"nothing is built in {build_dir}; run `rocmtest build` first")
    command = [_program("cmake", settings), "--install", str(build_dir), "--prefix", str(prefix)]
    if process.run_in_view(command, env=settings.environ):
        raise WorkspaceError(f"installing into {prefix} failed; the cause is above")


def clean(build_dir: Path) -> None:
    if not build_dir.exists():
        return
    ours = _cache_of(build_dir).get("CMAKE_PROJECT_NAME") == "rocmtest"
    if not ours or (build_dir / "CMakeLists.txt").exists() or (build_dir / ".git").exists():
        raise WorkspaceError(f"{build_dir} is not just a rocmtest build folder, so it stays")
    shutil.rmtree(build_dir)


def _cache_of(build_dir: Path) -> dict[str, str]:
    path = build_dir / "CMakeCache.txt"
    text = path.read_text("utf-8", "surrogateescape") if path.is_file() else ""
    return dict(re.findall(r"(?m)^(\w+):\w+=(.*)$", text))


def _restore(build_dir: Path, before: dict[str, str], names: Sequence[str]) -> None:
    path = build_dir / "CMakeCache.txt"
    if not before:
        path.unlink(missing_ok=True)
        return

    def as_before(line: re.Match[str]) -> str:
        return line[1] + before.get(line[2], "") if line[2] in names else line[0]

    text = re.sub(r"(?m)^((\w+):\w+=).*$", as_before, path.read_text("utf-8", "surrogateescape"))
    path.write_text(text, "utf-8", "surrogateescape")


def _program(name: str, settings: Settings) -> str:
    # pip puts ours beside this Python, whose folder need not be on PATH.
    path = settings.search_path(Path(sysconfig.get_path("scripts")))
    if found := shutil.which(name, path=path):
        return found
    raise WorkspaceError(f"{name} is not on PATH; get it with `pip install {name}`")


def _require_compiler(settings: Settings) -> None:
    named = settings.environ.get("CXX", "").strip()
    wanted = (named, named.split()[0]) if named else _COMPILERS
    if not any(shutil.which(name, path=settings.search_path()) for name in wanted):
        cause = f"CXX names {named}, which was not found" if named else "no C++ compiler is on PATH"
        raise WorkspaceError(
            f"{cause}; install a C++17 compiler (Debian: apt-get install g++) or point CXX at one"
        )
