"""Makes a shipment of a built CTest tree. `shipped.py` opens it on the test machine."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.engine.sandbox import Sandbox, scratch_sandbox
from rocmtest.kinds.ctest.entry import Entry
from rocmtest.kinds.ctest.listing import LISTING_SECONDS, CTestTree
from rocmtest.kinds.ctest.reach import programs_in, reach_of
from rocmtest.kinds.ctest.shipped import AMBIENT, library_folders_of
from rocmtest.kinds.ctest.testfiles import TESTFILE, kind_of_ours
from rocmtest.model import naming
from rocmtest.workspace.build_identity import build_of
from rocmtest.workspace.cmake import build_folder_around, cache_of, find_program
from rocmtest.workspace.origin import origin_of_sources
from rocmtest.workspace.shipping import cmake_copy
from rocmtest.workspace.shipping.contents import Contents
from rocmtest.workspace.shipping.freshness import stale_files, why_tests_are_outdated
from rocmtest.workspace.shipping.programs import describe_programs, unnamed_library_folders
from rocmtest.workspace.shipping.request import Request
from rocmtest.workspace.shipping.roots import Roots
from rocmtest.workspace.shipping.shipment import Shipment, Source
from rocmtest.workspace.shipping.suite import ShippingError
from rocmtest.workspace.tree import names_in

_BUILDS = "it starts the build tool, which needs the build folder that was not shipped"


class _Listed(CTestTree):
    def with_commands(self, sandbox: Sandbox) -> tuple[list[Entry], dict[int, Sequence[str]]]:
        """Returns the tests, and their commands as written if any program is not built yet."""
        entries = self.entries(sandbox)
        is_whole = all(entry.command for entry in entries)
        return entries, {} if is_whole else self._commands_as_written(sandbox)

    @property
    def config(self) -> str:
        return self._config


def ship_ctest(
    tests: Path, request: Request, settings: Settings, config: str | None = None
) -> Shipment:
    """Ships a tree.

    From a rocmtest project it takes the tests of `add_test`. There a stale program fails its tests,
    instead of stopping the shipment.
    """
    build = _build_folder_of(tests)
    cache = cache_of(build)
    source = cache.get("CMAKE_HOME_DIRECTORY", str(build))
    tree = _Listed(tests, settings, config)
    with scratch_sandbox(settings.environ, timeout=LISTING_SECONDS) as sandbox:
        entries, written = tree.with_commands(sandbox)
    if not (entries or names_in(build)):
        raise ShippingError(f"ctest finds no tests in {tests}")
    made_in = cache.get("CMAKE_CACHEFILE_DIR", str(build))
    own = list(filter(os.path.isdir, [source, made_in, str(build), str(tests)]))
    contents = Contents(Roots(own, own, request.adjust, build=str(build)))
    theirs = [entry for entry in entries if not kind_of_ours(entry.command)]
    rules = request.rules_in(Path.cwd(), Path(source)) if not names_in(build) else None
    _gather(contents, tree, theirs, written, rules)
    stale = stale_files(build, tree.config, contents.files)
    if not names_in(build):
        if not any(entry.command for entry in entries):
            which = f" for {tree.config}; --ctest-config names another" if tree.config else ""
            raise ShippingError(f"nothing was shipped, since no test in {tests} is built{which}")
        _refuse_if_stale([why_tests_are_outdated(build, tree.config), *stale.values()])
    cmake = _cmake_for(contents, cache, settings)
    name = [*names_in(build), None][0] or request.name_or(cache.get("CMAKE_PROJECT_NAME"), source)
    shipment = Shipment.of(name, contents, rules)
    programs, foreign = describe_programs(contents, stale, settings)
    faults = {id(entry): _BUILDS for entry in theirs if _needs_the_build(entry, build)}
    variables = _with_ambient(tree.effects.variables, settings.environ)
    described = {
        "folder": contents.roots.name_of(os.path.realpath(tests)),
        "config": tree.config,
        "timeout": tree.default_timeout,
        "effects": {**vars(tree.effects), "variables": variables},
        "sanitizers": cache.get("ROCMTEST_SANITIZE", ""),
        "programs": programs,
        "library_folders": unnamed_library_folders(contents),
        "tests": [_described(e, written.get(id(e), ()), faults.get(id(e), "")) for e in entries],
    }
    origin = origin_of_sources(Path(source), settings.environ)
    identity = origin.build or build_of(programs_in(tests, entries), settings.environ)
    identity = identity or build_of(contents.named & contents.binaries.keys(), settings.environ)
    suite = replace(shipment.suite, commit=origin.commit, branch=origin.branch, build=identity)
    unbuilt = [e.name for e in theirs if not (e.command or e.properties.get("DISABLED"))]
    building = [e.name for e in theirs if id(e) in faults]
    remarks = [
        *naming("these tests may not run, since their programs are not built", unbuilt),
        *naming("these tests may not run, since they start the build tool", building),
        *(f"its tests will fail: {cause}" for cause in stale.values()),
    ]
    return Shipment(
        replace(suite, ctest=described),
        {**shipment.sources, **{name: Source(path) for name, path in cmake.items()}},
        {**shipment.not_carried, **foreign},
        [*shipment.remarks, *remarks],
    )


def _build_folder_of(tests: Path) -> Path:
    if not (tests / TESTFILE).is_file():
        fault = f"has no {TESTFILE}" if tests.is_dir() else "is not a folder"
        raise ShippingError(f"{tests} {fault}; name the folder that you run ctest in")
    build = build_folder_around(tests) or tests
    made_in = cache_of(build).get("CMAKE_CACHEFILE_DIR", str(build))
    if not (os.path.isdir(made_in) and build.samefile(made_in)):
        raise ShippingError(
            f"{build} was configured in {made_in}, so its tests name the files there; "
            "ship it from that place, or configure and build in this one"
        )
    return build


def _gather(
    contents: Contents,
    tree: CTestTree,
    entries: Sequence[Entry],
    written: Mapping[int, Sequence[str]],
    rules: Path | None,
) -> None:
    top = str(tree.root)
    contents.add_only_folder(top)
    effects = tree.effects
    commands = (*effects.preparation, *effects.cleanup)
    for text in (*commands, *effects.variables.values(), effects.resource_file):
        contents.follow(text, top)
    if rules:
        contents.follow_rules(rules)
    for entry in (entry for entry in entries if not entry.properties.get("DISABLED")):
        cwd, command = entry.cwd, entry.command or written.get(id(entry), ())
        contents.add_working_folder(cwd)
        for place, word in enumerate(command):
            contents.follow(word, cwd, is_program=place == 0)
        for name in ("ENVIRONMENT", "ENVIRONMENT_MODIFICATION", "REQUIRED_FILES"):
            for text in entry.words(name):
                contents.follow(text, cwd)
        contents.library_folders.update(library_folders_of(entry))
    contents.finish()


def _refuse_if_stale(causes: Sequence[str]) -> None:
    if causes := list(filter(None, causes)):
        more = f" ({len(causes) - 1} more are out of date)" if len(causes) > 1 else ""
        raise ShippingError(f"nothing was shipped: {causes[0]}{more}")


def _cmake_for(contents: Contents, cache: Mapping[str, str], settings: Settings) -> dict[str, str]:
    named = sorted(
        tool for tool in contents.outside.tools if os.path.basename(tool) in cmake_copy.PROGRAMS
    )
    if not (called := {*map(os.path.basename, named), *contents.outside.cmake_programs}):
        return {}
    if not (cmake := find_program("cmake", cache, settings)):
        raise ShippingError("the tests call cmake, which is not on PATH")
    if any(map(contents.roots.is_excluded, (cmake, *named))):
        return {}
    return cmake_copy.cmake_files(cmake, called, settings.environ)


def _needs_the_build(entry: Entry, build: Path) -> bool:
    """Says whether a test needs the build folder.

    Such a test must be marked, or its failure without that folder would satisfy a WILL_FAIL.
    """
    command = list(entry.command)
    if not (command and reach_of(entry, command).builds):
        return False
    # A fixture may configure a project of its own in any other folder.
    if "--build" in command[:-1]:
        return Path(entry.cwd, command[command.index("--build") + 1]).resolve() == build.resolve()
    if re.fullmatch(r"g?make|ninja", os.path.basename(command[0])):
        folder = Path(entry.cwd, command[command.index("-C") + 1] if "-C" in command[:-1] else "")
        around = (folder / "CMakeFiles").is_dir() and build_folder_around(folder.resolve())
        return around == build.resolve()
    return bool(entry.properties.get("WILL_FAIL"))


def _with_ambient(variables: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    """Marks this machine's part of each search path, so that the test machine's replaces it."""
    lists = defaultdict(str, {name: value for name, value in environ.items() if "/" in value})
    return {
        name: value.replace(lists[name], AMBIENT) if lists[name] else value
        for name, value in variables.items()
    }


def _described(entry: Entry, written: Sequence[str], fault: str) -> dict[str, Any]:
    """Describes a test for the manifest.

    Empty fields are left out, since there may be many tests.
    """
    fields = {"name": entry.name, "command": entry.command, "properties": entry.properties}
    extras = {"declared_at": entry.declared_at, "fault": fault}
    unfound = {"written": written} if not entry.command else {}
    return {**fields, **unfound, **{key: value for key, value in extras.items() if value}}
