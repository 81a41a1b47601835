"""The HIT tests of a build tree or prefix, as stored there for pytest and CTest."""

import os
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from rocmtest.files import (
    damage_named,
    files_under,
    mirror,
    read_versioned,
    remove,
    write_versioned,
)
from rocmtest.kinds.hit.launch import data_in
from rocmtest.workspace.tree import Tree, tests_folder

_FORMAT = 1
#: This file in the scratch folder has the paths of the roots. Each scan writes it anew.
ROOTS_RECORD = "roots"


@dataclass(frozen=True)
class HitTest:
    name: str
    executable: str
    args: list[str]
    source: str
    line: int
    performance: bool
    #: The build steps that it cannot pass without.
    steps: list[str]


@dataclass(frozen=True)
class Catalog:
    """The tests of one group of roots."""

    group: str
    #: What tests take for the build root, relative to the tree.
    build_root: str
    labels: list[str]
    hip_path: str | None
    tests: list[HitTest]

    @classmethod
    def load(cls, tests_dir: Path, group: str) -> "Catalog":
        with damage_named(path := catalog_folder(tests_dir, group) / "tests.json"):
            fields = read_versioned(path, _FORMAT)
            return cls(**{**fields, "tests": [HitTest(**test) for test in fields["tests"]]})

    def save(self, tests_dir: Path) -> None:
        write_versioned(catalog_folder(tests_dir, self.group) / "tests.json", _FORMAT, asdict(self))

    def ctest_words(self, tree_root: Path, tests_dir: Path, test: HitTest) -> list[str]:
        """Returns the arguments of `under_ctest.run`.

        Each has a prefix, since add_test could otherwise take it for a keyword.
        """
        folders = (tree_root / self.build_root, failures_folder(tests_dir, self.group))
        words = (*folders, " ".join(test.steps), self.hip_path or "", test.executable, *test.args)
        return [f"={word}" for word in words]


def catalog_folder(tests_dir: Path, group: str) -> Path:
    return tests_dir / "hit-catalog" / group


def failures_folder(tests_dir: Path, group: str) -> Path:
    return catalog_folder(tests_dir, group) / "failed"


def scratch_folder(tree_root: Path, group: str) -> Path:
    return tree_root / "CMakeFiles/rocmtest/hit" / group


def install_catalog(tree: Tree, group: str, prefix: Path) -> None:
    """Installs the programs, the files that commands made, and the records of failed steps."""
    catalog, tests = Catalog.load(tree.tests_dir, group), tests_folder(tree.name)
    names = set(catalog.labels)
    for record in scratch_folder(tree.root, group).glob("*.made"):
        names.update(map(os.fsdecode, record.read_bytes().splitlines()))
    names.add(tests.parts[0])  # It exists before any command runs, so no record has it.
    (prefix / tests).mkdir(parents=True, exist_ok=True)

    def our_own_files(folder: str, _: list[str]) -> list[str]:
        return [tree.name] if Path(folder) == tree.tests_dir.parents[1] else []

    for source in map(Path, data_in(str(tree.root / catalog.build_root))):
        if source.name in names:
            destination = prefix / tests / source.name
            remove(destination)
            if source.is_dir():
                shutil.copytree(source, destination, ignore=our_own_files)
            else:
                shutil.copy2(source, destination)
    failures = files_under(failures_folder(tree.tests_dir, group))
    mirror(failures, failures_folder(prefix / tests, group))
    replace(catalog, build_root=str(tests)).save(prefix / tests)
