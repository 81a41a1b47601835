"""The commands that RocmTest.cmake and CTest run in Python. They use only the standard library."""

import argparse
import functools
import os
import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from io import TextIOWrapper
from pathlib import Path
from typing import cast

from rocmtest import process
from rocmtest.config.settings import Settings, parse_switch
from rocmtest.errors import RocmtestError
from rocmtest.files import write_if_changed
from rocmtest.kinds.ctest.testfiles import may_have_foreign_tests
from rocmtest.kinds.hit import under_ctest
from rocmtest.kinds.hit.catalog import Catalog, failures_folder, install_catalog
from rocmtest.kinds.hit.cmake import reconfigure_rule
from rocmtest.kinds.hit.edits import Edits
from rocmtest.kinds.hit.generate import Project as CMakeProject
from rocmtest.kinds.hit.generate import generate
from rocmtest.kinds.hit.scan import Root
from rocmtest.kinds.hit.selection import Selection
from rocmtest.kinds.programs import registered_in
from rocmtest.kinds.under_ctest import run_cases
from rocmtest.model import Outcome
from rocmtest.system.detect import Machine, detect
from rocmtest.system.gpu import Platform
from rocmtest.workspace.cmake import cache_of, quoted
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.origin import checked_out
from rocmtest.workspace.outdated import why_unusable
from rocmtest.workspace.package import build_pyz
from rocmtest.workspace.platforms import choose_archs, default_platform, left_out, platform_named
from rocmtest.workspace.project import OUR_NAME, Project
from rocmtest.workspace.sanitizers import parse_sanitizers
from rocmtest.workspace.stage import keep_config, stage
from rocmtest.workspace.steps import note_if_new
from rocmtest.workspace.toolchain import Toolchain, write_toolchain
from rocmtest.workspace.tree import Tree, WorkspaceError, project_built_in, with_rocm_of

Given = dict[str, str]
_CTEST_STATUS = {Outcome.PASSED: 0, Outcome.SKIPPED: under_ctest.CTEST_SKIP}


def choose_toolchain(tree: Path, given: Given, _: Sequence[str]) -> str:
    note_if_new(tree)
    before = Tree.at(tree)
    settings = with_rocm_of(before, Settings.read())
    parse_switch("ROCPROFSYS_INSTALL_TESTING", given["install-testing"])
    project, sanitizers = Project.at(Path(given["source-dir"])), parse_sanitizers(given["sanitize"])
    name = given["platform"].lower()
    must_detect = name == "auto" or (name != "host" and not given["arch"])
    machine = detect(settings) if must_detect else Machine()
    name = default_platform(machine).value if name == "auto" else name
    platform = platform_named(name)
    if before and before.platform is not platform:
        raise WorkspaceError(
            f"{tree} was made for {before.platform}, not {platform}; "
            "choose another folder with --build-dir, or delete this one"
        )
    archs = choose_archs(platform, given["arch"], machine, settings)
    cxx = [given["cxx"], *shlex.split(given["cxx-flags"])]
    toolchain = write_toolchain(
        tree / "CMakeFiles/rocmtest/hip",
        platform,
        Wanted(archs, cxx, given["amd-compiler"], sanitizers),
        build_type=given["build-type"],
        settings=settings,
    )
    if platform is Platform.AMD:
        chosen = toolchain.rocm_path == settings.rocm_path
        print(f"-- rocmtest: ROCm is {settings.rocm if chosen else toolchain.rocm_path}")
    for gpu in () if given["arch"] else dict.fromkeys(map(str, left_out(platform, archs, machine))):
        why = "name it with --arch" if platform is Platform.AMD else "nvcc does not support it"
        print(f"-- rocmtest: not building for {gpu}: {why}")
    found = {"PLATFORM": platform, "PLATFORM_NAME": name, "ARCHS": ",".join(archs)}
    found |= {"HIPCC": str(toolchain.hipcc), "HIP_PATH": str(toolchain.hip_path)}
    found |= {"ROCM_PATH": str(toolchain.rocm_path)}
    variables = {f"ROCMTEST_HIP_{key}": value for key, value in found.items()}
    variables["_ROCMTEST_NAME"] = project.name if project else OUR_NAME
    variables["_ROCMTEST_SANITIZERS"] = ",".join(sanitizers)
    return "".join(f'set({k} {quoted(v)} CACHE INTERNAL "")\n' for k, v in variables.items())


def add_hit(tree: Path, given: Given, words: Sequence[str]) -> str:
    roots = [Root.parse(word, Path(given["source-dir"])) for word in words]
    selection = Selection.of(*(given[k] for k in ("platform", "runtime", "compiler", "lib-type")))
    toolchain = Toolchain(*(Path(given[k]) for k in ("hipcc", "hip-path", "rocm-path")))
    project = CMakeProject(
        tree, Path(given["build-root"]), given["cmake"], toolchain, given["name"]
    )
    rules, warnings = generate(roots, selection, project)
    for warning in warnings:
        print(warning)
    return rules + f"set_property(GLOBAL APPEND PROPERTY ROCMTEST_HIT_GROUPS {roots[0].label})\n"


def finish(root: Path, given: Given, groups: Sequence[str]) -> str:
    if len(set(groups)) < len(groups):
        raise WorkspaceError("two calls of rocmtest_add_hit share a label; write LABEL=ROOT")
    suites = Path(given["suites"])
    staged = stage(root, suites, given["name"])
    if project := Project.at(Path(given["source-dir"])):
        staged += keep_config(root, project)
    if (before := Tree.at(root)) and before.name != given["name"]:
        before.manifest.unlink()  # the project has been renamed
    Tree(
        root,
        installed=False,
        platform=Platform(given["platform"]),
        platform_was_named=given["asked-for"].lower() != "auto",
        archs=tuple(filter(None, given["archs"].split(","))),
        bundled=parse_switch("bundled", given["bundled"]),
        hit=tuple(groups),
        rocm=given["rocm"] if given["platform"] == Platform.AMD else None,
        name=given["name"],
        programs=tuple(filter(None, given["programs"].split(","))),
        sanitizers=parse_sanitizers(given["sanitizers"]),
    ).save()
    return reconfigure_rule(map(str, staged), root / "CMakeFiles/rocmtest/watched")


def install(root: Path, given: Given, _: Sequence[str]) -> None:
    tree, prefix = Tree.at(root), Path(given["prefix"]).absolute()
    if tree is None or prefix.resolve() == root.resolve():
        raise WorkspaceError(f"{root} must be a configured build folder, and not the prefix")
    project, installed = project_built_in(root), replace(tree, root=prefix, installed=True)
    if tree.name != (project.name if project else OUR_NAME):
        raise WorkspaceError(
            f"{root} was built for {tree.name}, whose sources have been moved or renamed since; "
            "build again"
        )
    pyz = build_pyz(installed.tests_dir, Path(given["suites"]), Settings.read(), project)
    for group in tree.hit:
        install_catalog(tree, group, prefix)
        failures = failures_folder(installed.tests_dir, group)
        edits = Edits(root, Catalog.load(tree.tests_dir, group))
        edits.mark_in(failures)
        for source in edits.new_sources():
            print(f"-- Warning: {source} is newer than the build, so its tests are left out")
        if any(failures.glob("*")):
            print(f"-- Warning: some tests of {group} are out of date; those tests will fail")
    _install_foreign_tests(tree, installed.tests_dir)
    sources = cache_of(root).get("CMAKE_HOME_DIRECTORY", root)
    found = checked_out([Path(sources)], os.environ)
    replace(installed, commit=found.commit, branch=found.branch).save()
    print(f"-- Installed: {pyz}")


def _install_foreign_tests(tree: Tree, folder: Path) -> None:
    """Installs the tests from add_test, and the CTest properties of rocmtest's own tests."""
    from rocmtest.kinds.ctest.shipping import ship_ctest
    from rocmtest.workspace.shipping.request import Request
    from rocmtest.workspace.shipping.roots import Adjustments
    from rocmtest.workspace.shipping.shipment import remove_suite

    if not may_have_foreign_tests(tree.root):
        remove_suite(folder)
        return
    shipment = ship_ctest(tree.root, Request(adjust=Adjustments.read(os.environ)), Settings.read())
    for line in shipment.warnings():
        print(f"-- Warning: {line}")
    shipment.write_into(folder)


def withhold(root: Path, given: Given, words: Sequence[str]) -> None:
    """`words` are pairs: a program, and its place in the prefix, where an older one may be."""
    for built, installed in zip(words[::2], words[1::2], strict=True):
        if fault := why_unusable(root, Path(built)):
            Path(given["prefix"], installed).unlink(missing_ok=True)
            print(f"-- Warning: left out, so its tests will fail: {fault}")


def run_program(kind: str, root: Path, _: Given, words: Sequence[str]) -> None:
    if (tree := Tree.at(root)) is None:
        raise WorkspaceError(f"{root} is not a configured build folder")
    (program,) = (program for program in registered_in(tree, kind) if program.name in words)
    sys.exit(_CTEST_STATUS.get(run_cases(kind, program, Settings.read().environ, print), 1))


def main() -> None:
    """`ACTION TREE [WORD...] [--set=NAME=VALUE]...`; CMake code goes to the file named `output`."""
    actions: dict[str, Callable[[Path, Given, Sequence[str]], str | None]] = {
        "toolchain": choose_toolchain,
        "add-hit": add_hit,
        "finish": finish,
        "install": install,
        "withhold": withhold,
        "run-gtest": functools.partial(run_program, "gtest"),
        "run-catch2": functools.partial(run_program, "catch2"),
    }
    parser = argparse.ArgumentParser()
    parser.add_argument("action", choices=actions)
    parser.add_argument("tree", type=Path)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--set", action="append", default=[])
    arguments = parser.parse_intermixed_args()
    given = dict(setting.split("=", 1) for setting in arguments.set)
    process.interrupt_on_termination()
    # We print file names, which need not be in the locale's encoding.
    cast(TextIOWrapper, sys.stdout).reconfigure(errors="surrogateescape")
    try:
        if code := actions[arguments.action](arguments.tree, given, arguments.words):
            write_if_changed(Path(given["output"]), os.fsencode(code))
    except (RocmtestError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
