"""The steps that users ask for, each of which drives CMake."""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.process.conventions import require_linux
from rocmtest.workspace import sources
from rocmtest.workspace.cmake import cache_of, find_program
from rocmtest.workspace.cmake_toolchain import TOOLCHAIN_FILE, write_ordinary_toolchain
from rocmtest.workspace.compilers import require_cxx
from rocmtest.workspace.configured import forget_configuring, is_configured, note_configured
from rocmtest.workspace.ordinary import TOOLCHAIN, ordinary_sources, was_made_as_ordinary
from rocmtest.workspace.platforms import platform_named
from rocmtest.workspace.project import Project, check_path
from rocmtest.workspace.sanitizers import parse_sanitizers
from rocmtest.workspace.tree import Tree, WorkspaceError, project_built_in

_WAS_NEW = "CMakeFiles/rocmtest/folder-was-new"


class BuildFailed(WorkspaceError):
    """Some targets failed to build. The others were built, and their tests can run."""

    exit_code = 3


@dataclass(frozen=True)
class BuildOptions:
    """An option that is left out keeps the value that the build folder has."""

    platform: str | None = None
    arch: Sequence[str] = ()
    build_type: str | None = None
    #: Each is a list of sanitizers, or `none`.
    sanitize: Sequence[str] = ()
    #: HIT roots to build in place of the bundled suites, each PATH or LABEL=PATH.
    hit: Sequence[str] = ()
    runtime: str | None = None
    compiler: str | None = None
    lib_type: str | None = None
    #: CMake variables, each NAME=VALUE.
    define: Sequence[str] = ()


def configure(
    build_dir: Path, options: BuildOptions, settings: Settings, *, only_if_needed: bool = False
) -> None:
    require_linux("building tests")
    if options.platform:
        platform_named(options.platform)
    parse_sanitizers(",".join(options.sanitize))
    cache = cache_of(build_dir)
    ordinary = None if options.hit else ordinary_sources(build_dir, settings)
    project = None if ordinary else _project_to_build(build_dir, cache, options)
    source = ordinary or (project.root if project else sources.suites_folder(settings))
    if ordinary or project:
        check_path(source)
    if not cache:
        require_cxx(settings)
    given = _variables(options, "Release" if project and not cache else None)
    definitions = [*(f"{name}={value}" for name, value in given.items()), *options.define]
    if only_if_needed and _is_current(build_dir, source, cache, definitions, settings):
        return
    forget_configuring(build_dir)
    command = [_program("cmake", cache, settings), "-S", str(source), "-B", str(build_dir)]
    if cache.get("CMAKE_GENERATOR", "Ninja") == "Ninja":
        command += ["-G", "Ninja", f"-DCMAKE_MAKE_PROGRAM={_program('ninja', cache, settings)}"]
    command += [f"-D{definition}" for definition in definitions]
    if ordinary:
        command += _prepare_ordinary(build_dir, {**cache, **given}, options, settings)
    else:
        command.append(f"-DROCMTEST_PYTHON={sys.executable}")
    if ordinary or project:
        command.append(f"-DCMAKE_MODULE_PATH={_module_path(cache, options)}")
    elif cache:
        # A checkout and an installed wheel are the same project, though CMake would refuse.
        _set_in_cache(build_dir, {"CMAKE_HOME_DIRECTORY": str(source)})
    # CMake 4 refuses older projects and older releases of ROCm without this.
    lenient = {"CMAKE_POLICY_VERSION_MINIMUM": "3.5"} if ordinary else {}
    if process.run_in_view(command, env={**lenient, **settings.environ}):
        # CMake keeps rejected values, which would then fail every later command too.
        if cache:
            names = [re.split("[:=]", text)[0] for text in definitions]
            _set_in_cache(build_dir, {name: cache.get(name, "") for name in names})
        else:
            (build_dir / "CMakeCache.txt").unlink(missing_ok=True)
        raise WorkspaceError(f"{build_dir} could not be configured; the cause is above")
    if project and not Tree.at(build_dir, project.name):
        raise WorkspaceError(f"{source / 'CMakeLists.txt'} builds no tests; add include(RocmTest)")
    note_configured(build_dir, settings)


def _variables(options: BuildOptions, default_build_type: str | None) -> dict[str, str]:
    variables = {
        "ROCMTEST_PLATFORM": options.platform,
        "ROCMTEST_ARCH": ",".join(options.arch),
        "CMAKE_BUILD_TYPE": options.build_type or default_build_type,
        "ROCMTEST_SANITIZE": ",".join(options.sanitize),
        "ROCMTEST_HIT": ";".join(root.replace(";", r"\;") for root in options.hit),
        "ROCMTEST_HIT_RUNTIME": options.runtime,
        "ROCMTEST_HIT_COMPILER": options.compiler,
        "ROCMTEST_HIT_LIB_TYPE": options.lib_type,
    }
    return {name: value for name, value in variables.items() if value}


def _is_current(
    build_dir: Path, source: Path, cache: dict[str, str], definitions: list[str], settings: Settings
) -> bool:
    """Says whether configuring can be skipped. Ninja first reruns CMake if a file changed."""
    definitions = [*definitions, "CMAKE_GENERATOR=Ninja", f"CMAKE_HOME_DIRECTORY={source}"]
    if not is_configured(build_dir, cache, definitions, settings):
        return False
    command = [_program("ninja", cache, settings), "-C", str(build_dir), "build.ninja"]
    finished, said = process.capture(command, timeout=None, env=settings.environ)
    if finished.ok and "Re-running CMake" in said:
        print(said, flush=True)
    return finished.ok


def _prepare_ordinary(
    build_dir: Path, values: dict[str, str], options: BuildOptions, settings: Settings
) -> list[str]:
    if any(text.startswith("CMAKE_TOOLCHAIN_FILE") for text in options.define):
        raise WorkspaceError(
            "rocmtest gives the project a toolchain file of its own; to use yours too, run CMake "
            "yourself and include the one from `rocmtest toolchain`"
        )
    build_dir.mkdir(parents=True, exist_ok=True)
    note_if_new(build_dir)
    if write_ordinary_toolchain(build_dir, values, settings):
        # CMake's rules do not depend on the compiler, so what the old one made must go.
        command = [_program("cmake", values, settings), "--build", str(build_dir)]
        process.capture([*command, "--target", "clean"], timeout=None, env=settings.environ)
    if "CMAKE_TOOLCHAIN_FILE" in values:  # CMake would warn that it is not used.
        return []
    return ["--toolchain", str(build_dir / TOOLCHAIN / TOOLCHAIN_FILE)]


def _project_to_build(
    build_dir: Path, cache: dict[str, str], options: BuildOptions
) -> Project | None:
    """Returns the project, or None for the bundled suites and for --hit.

    An existing build folder always builds the sources that it was made for.
    """
    local, built = Project.around(Path.cwd()), project_built_in(build_dir)
    is_its_own = local is not None and build_dir.resolve() == local.build_dir.resolve()
    if options.hit and (is_its_own or built):
        raise WorkspaceError(
            f"{build_dir} is for a project's own tests; name another folder with --build-dir, or "
            "add the root to rocmtest_add_hit in its CMakeLists.txt"
        )
    if not cache:
        return None if options.hit else local
    if local and is_its_own and not (built and built.root.samefile(local.root)):
        raise WorkspaceError(
            f"{build_dir} was made for {cache.get('CMAKE_HOME_DIRECTORY', 'other sources')}, not "
            f"{local.root}; delete it, or choose another folder with --build-dir"
        )
    if not built and cache.get("CMAKE_PROJECT_NAME") != "rocmtest":
        raise WorkspaceError(
            f"{build_dir} is another project's build folder; choose a new one with --build-dir"
        )
    return built


def _module_path(cache: dict[str, str], options: BuildOptions) -> str:
    """Returns CMAKE_MODULE_PATH, with the user's folders after rocmtest's."""
    defined = (re.fullmatch(r"CMAKE_MODULE_PATH(?::\w+)?=(.*)", text) for text in options.define)
    *_, theirs = cache.get("CMAKE_MODULE_PATH", ""), *(match[1] for match in defined if match)
    return ";".join(dict.fromkeys([str(sources.CMAKE), *filter(None, theirs.split(";"))]))


def build(build_dir: Path, settings: Settings, *, jobs: int | None = None) -> None:
    cache = cache_of(build_dir)
    command = [_program("cmake", cache, settings), "--build", str(build_dir)]
    command += ["--parallel", str(jobs)] if jobs else []
    keep_going = ["-k", "0"] if cache.get("CMAKE_GENERATOR") == "Ninja" else ["-k"]
    if process.run_in_view([*command, "--", *keep_going], env=settings.environ):
        raise BuildFailed(
            "some targets failed to build (see above); their tests will fail, the rest can run"
        )


def install(build_dir: Path, prefix: Path, settings: Settings) -> None:
    require_linux("installing tests")
    if was_made_as_ordinary(build_dir) and not Tree.at(build_dir):
        raise WorkspaceError(f"{build_dir} has no tests; does its project call enable_testing()?")
    if not (Tree.at(build_dir) and (cache := cache_of(build_dir))):
        raise WorkspaceError(f"nothing is built in {build_dir}; run `rocmtest build` first")
    if not _is_this_python(python := cache.get("ROCMTEST_PYTHON", sys.executable)):
        advice = "to ship this one, run `rocmtest build` first"
        print(f"-- Warning: the .pyz gets the rocmtest of {python}; {advice}", flush=True)
    # `cmake --install` takes the script's name from a JSON file, which spoils one not in UTF-8.
    command = [_program("cmake", cache, settings), f"-DCMAKE_INSTALL_PREFIX={prefix}"]
    command += ["-P", str(build_dir / "cmake_install.cmake")]
    if process.run_in_view(command, env=settings.environ):
        raise WorkspaceError(f"installing into {prefix} failed; the cause is above")


def _is_this_python(python: str) -> bool:
    """Compares folders, since a virtual environment has several links to the same Python."""
    return os.path.realpath(Path(python).parent) == os.path.realpath(Path(sys.executable).parent)


def note_if_new(build_dir: Path) -> None:
    """Marks a folder that was empty before it was configured. `clean` deletes no other."""
    if {path.name for path in build_dir.iterdir()} <= {"CMakeCache.txt", "CMakeFiles", ".cmake"}:
        write_if_changed(build_dir / _WAS_NEW, "")


def clean(build_dir: Path) -> None:
    if not build_dir.exists():
        return
    if not (build_dir / _WAS_NEW).exists():
        raise WorkspaceError(
            f"{build_dir} may hold more than a rocmtest build, so it was not removed"
        )
    shutil.rmtree(build_dir)


def _set_in_cache(build_dir: Path, values: dict[str, str]) -> None:
    path = build_dir / "CMakeCache.txt"
    text = os.fsdecode(path.read_bytes())
    lines = re.compile(r"(?m)^((\w+):\w+=)(.*)$")
    text = lines.sub(lambda line: line[1] + values.get(line[2], line[3]), text)
    write_if_changed(path, os.fsencode(text))


def _program(name: str, cache: dict[str, str], settings: Settings) -> str:
    if found := find_program(name, cache, settings):
        return found
    raise WorkspaceError(f"{name} is not on PATH; get it with `pip install {name}`")
