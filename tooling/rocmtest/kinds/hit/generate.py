"""Generates the build of a group of HIT roots at configure time."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rocmtest import process
from rocmtest.files import write_if_changed
from rocmtest.kinds.hit import cmake
from rocmtest.kinds.hit.catalog import (
    ROOTS_RECORD,
    Catalog,
    HitTest,
    failures_folder,
    scratch_folder,
)
from rocmtest.kinds.hit.check import Problem, check
from rocmtest.kinds.hit.plan import Plan, expand, plan
from rocmtest.kinds.hit.scan import HitError, Root, SourceFile, scan
from rocmtest.kinds.hit.selection import Selection
from rocmtest.kinds.hit.staleness import mark_due_steps, remove_what_is_gone
from rocmtest.kinds.hit.steps import Places, build_steps, script, step_id, steps_by_program
from rocmtest.system.gpu import Platform
from rocmtest.workspace.project import OUR_NAME
from rocmtest.workspace.toolchain import Toolchain
from rocmtest.workspace.tree import tests_folder

_CMAKECMD_SECONDS = 600


@dataclass(frozen=True)
class Project:
    """What CMake tells us of the project being configured."""

    tree_root: Path
    build_root: Path
    cmake: str
    toolchain: Toolchain
    name: str = OUR_NAME

    @property
    def tests_dir(self) -> Path:
        return self.tree_root / tests_folder(self.name)


def generate(
    roots: Sequence[Root], selection: Selection, project: Project
) -> tuple[str, list[Problem]]:
    """Writes the scripts and the catalog. Returns the CMake code, and the warnings."""
    files = scan(roots, skip=[os.path.realpath(project.tree_root)])
    problems = check(files, [selection])
    if errors := [str(problem) for problem in problems if problem.fatal]:
        raise HitError("\n".join(errors))
    group = roots[0].label
    scratch = scratch_folder(project.tree_root, group)
    places = Places(project.build_root, scratch, failures_folder(project.tests_dir, group))
    for folder in (places.scratch, places.failures):
        folder.mkdir(parents=True, exist_ok=True)

    (scratch / ROOTS_RECORD).write_bytes(b"\0".join(os.fsencode(root.path) for root in roots))
    planned = plan(files, selection)
    commands = _run_cmake_commands(planned, project.cmake, places)
    steps = build_steps(planned, roots, selection, project.toolchain, places)
    for step in steps:
        write_if_changed(places.file(step.id, "sh"), os.fsencode(script(step, places)))
    named = _sources_named_by_commands(planned)
    write_if_changed(places.sources_digest, _digest(files, named))
    command_ids = [id_ for ids in commands.values() for id_ in ids]
    remove_what_is_gone(steps, command_ids, places)
    mark_due_steps(steps, places, project.toolchain.hipcc)

    needs = steps_by_program(planned, steps)
    tests = [
        HitTest(
            *(case.name, case.executable, case.args, case.file.path, case.line),
            performance=case.file.root.performance,
            steps=commands.get(case.file.path, []) + needs[case.file.path, case.executable],
        )
        for case in planned.tests
    ]
    hip_path = str(project.toolchain.hip_path) if selection.platform is Platform.AMD else None
    build_root = os.path.relpath(project.build_root, project.tree_root)
    labels = [root.label for root in roots]
    catalog = Catalog(group, build_root, labels, hip_path, tests)
    catalog.save(project.tests_dir)

    rules = [
        *cmake.build_rules(steps, places, project.toolchain.hipcc),
        *cmake.failure_rules(command_ids, places),
        *cmake.test_rules(catalog, project.tree_root, project.tests_dir),
        cmake.reconfigure_rule([*_watched(roots, files, project), *named], scratch / "watched"),
    ]
    return "\n".join(rules) + "\n", problems


def _run_cmake_commands(planned: Plan, program: str, places: Places) -> dict[str, list[str]]:
    """Runs the CMAKECMDs, and returns their step ids by file. A failure fails that file's tests."""
    ids: dict[str, list[str]] = {}
    for file, directive in planned.commands:
        folders = (os.path.dirname(file.path), str(places.build_root))
        words = [w.replace("%S", folders[0]).replace("%B", folders[1]) for w in directive.words]
        identity = step_id(file.path, words)
        ids.setdefault(file.path, []).append(identity)
        before = set(os.listdir(places.build_root))
        finished, output = process.capture(
            [program, "-E", *words], timeout=_CMAKECMD_SECONDS, cwd=places.build_root
        )
        with places.file(identity, "made").open("ab") as made:
            for name in set(os.listdir(places.build_root)) - before:
                made.write(os.fsencode(name) + b"\n")
        if finished.ok:
            (places.failures / identity).unlink(missing_ok=True)
        else:
            message = f"CMAKECMD at {file.path}:{directive.line} {finished.ending}:\n{output}"
            write_if_changed(places.failures / identity, message)
            print(f"Warning: {message.rstrip()}\nThe build and that file's tests will fail.")
    return ids


def _sources_named_by_commands(planned: Plan) -> list[str]:
    words = (
        word.replace("%S", os.path.dirname(target.file.path))
        for target in planned.targets
        if target.is_command
        for word in expand(target.directive.words[1:], target.file)
        if word.startswith("%S")
    )
    return sorted(set(filter(os.path.isfile, map(os.path.normpath, words))))


def _digest(files: Sequence[SourceFile], named: Sequence[str]) -> str:
    """Returns a digest of all sources, since the inputs of a shell line are not known."""
    digest = hashlib.sha256()
    for file in files:
        digest.update(os.fsencode(file.path) + file.content)
    for path in named:
        digest.update(Path(path).read_bytes())
    return digest.hexdigest()


def _watched(roots: Sequence[Root], files: Sequence[SourceFile], project: Project) -> list[str]:
    """Returns every file, since any may gain a directive, and every folder, for new files."""
    folders = []
    for root in roots:
        for folder, subfolders, names in os.walk(root.path):
            if Path(folder) == project.tree_root or "CMakeCache.txt" in names:
                subfolders.clear()
                continue
            subfolders[:] = sorted(set(subfolders) - {".git"})
            folders.append(folder)
    return folders + [file.path for file in files]
