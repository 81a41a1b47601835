"""Works out what a folder named as BASE or HEAD is, and which benchmarks it has."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from rocmtest.bench.case import AdapterInputs, Case
from rocmtest.bench.config import Config, load_config
from rocmtest.bench.suites import has_own_file, list_suites
from rocmtest.config.rocm import runtime_folder
from rocmtest.config.settings import Settings
from rocmtest.process.conventions import is_path, program_at
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.project import Project
from rocmtest.workspace.stage import CONFIG_AS_BUILT, config_in
from rocmtest.workspace.tree import (
    Tree,
    WorkspaceError,
    find_under_test,
    project_built_in,
    with_rocm_of,
)


class Entry(NamedTuple):
    case: Case
    #: Whether its speed depends on this side. Other benchmarks would be the same on both sides.
    is_own: bool
    #: Which of ROCm's tools it lacks, if any.
    missing: str


@dataclass(frozen=True)
class Side:
    folder: Path
    settings: Settings
    config: Config
    tree: Tree
    #: Whether the config.yml is the folder's own.
    has_config: bool = False
    #: Whether the folder is taken for a ROCm's `bin`.
    is_rocm: bool = False

    @property
    def is_built(self) -> bool:
        return not self.is_rocm and self.tree.manifest.is_file()

    def entries(self, gpus: tuple[Gpu, ...], device_count: int) -> dict[str, Entry]:
        """Returns the benchmarks by the names that the history has for them."""
        config = replace(self.config, project=None)
        inputs = AdapterInputs(config, self.settings, self.tree, gpus, device_count)
        return {
            f"{suite.name}/{case.name}": Entry(here, self._owns(suite.name, here), missing)
            for suite in list_suites(inputs)
            if suite.kind == "benchmark"
            for case, missing in suite.cases
            for here in [self._placed(case)]
        }

    def _placed(self, case: Case) -> Case:
        """In a config.yml that both sides share, a relative program is each side's own."""
        is_relative = is_path(case.command[0]) and not os.path.isabs(case.command[0])
        in_a_build = not (self.has_config or self.is_rocm)
        return replace(case, cwd=self.folder) if is_relative and in_a_build else case

    def _owns(self, suite: str, case: Case) -> bool:
        if self.has_config:
            return suite in ("custom", "hip") or has_own_file(suite, self.config)
        if self.is_rocm:
            uses_runtime = case.platform is Platform.AMD if case.platform else suite == "custom"
            is_here = suite not in ("custom", "hip") or Path(case.command[0]).parent == self.folder
            return is_here or (uses_runtime and runtime_folder(self.folder.parent) is not None)
        program = self.folder / case.command[0]
        is_here = case.cwd == self.folder and (program.is_file() or bool(program_at(program)))
        return case.platform is not None or (is_here and not os.path.isabs(case.command[0]))


def open_sides(
    base: Path, head: Path, settings: Settings, shared: Callable[[], Config]
) -> tuple[Side, Side]:
    """Opens both sides.

    If they are two builds of one checkout, BASE uses the config.yml that it was built with.
    Otherwise HEAD could change its own threshold.
    """
    old, new = (_open_side(folder, settings, shared) for folder in (base, head))
    project, as_built = old.config.project, old.tree.root / CONFIG_AS_BUILT
    if project and project == new.config.project and as_built.is_file():
        old = replace(old, config=load_config(old.settings, project.tests, project, as_built))
    return old, new


def _open_side(folder: Path, settings: Settings, shared: Callable[[], Config]) -> Side:
    """`shared` gives the configuration for a folder that has none of its own."""
    project = Project.at(folder)
    tree = Tree.at(folder) or Tree.at(folder / "build")
    if project and not tree:
        raise WorkspaceError(f"{folder} is not built; run `rocmtest build` in it")
    project = project or (project_built_in(tree.root) if tree else None)
    own = project.tests if project else config_in(folder)
    settings = with_rocm_of(tree, settings)
    if own:
        config = load_config(settings, own, project)
        return Side(folder, settings, config, tree or Tree.none(folder), has_config=True)
    if tree or (folder / "CMakeCache.txt").is_file():
        return Side(tree.root if tree else folder, settings, shared(), tree or Tree.none(folder))
    rocm = Settings.read({**settings.environ, "THEROCK_BIN_DIR": str(folder)})
    around = find_under_test(settings, fallback=Tree.none(folder)).tree
    return Side(folder, rocm, shared(), around, is_rocm=True)
