"""A build tree or install prefix that holds our test binaries, and how a run finds one."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.files import damage_named, read_versioned, write_versioned
from rocmtest.process.conventions import WINDOWS
from rocmtest.system.gpu import Platform
from rocmtest.workspace.cmake import cache_of, has_our_toolchain
from rocmtest.workspace.project import OUR_NAME, Project

#: These are the paths in rocmtest's own workspace. A project's tree uses its own name.
SHARE = Path("share", OUR_NAME)
TESTS = SHARE / "tests"
MANIFEST = TESTS / "rocmtest.json"
OUTPUT_FOLDER = "rocprof-sys-pytest-output"
#: Earlier formats lack fields that have defaults.
_FORMAT = 3


class WorkspaceError(RocmtestError):
    """A tree cannot be found, configured, built or installed."""


def tests_folder(name: str) -> Path:
    return Path("share", name, "tests")


def pyz_name(name: str) -> str:
    return f"{'rocprofsys' if name == OUR_NAME else name}-tests.pyz"


def names_in(root: Path) -> list[str]:
    """Returns the names of the trees here, rocmtest's first. A prefix may hold several projects."""
    names = (path.parts[-3] for path in root.glob(str(tests_folder("*") / MANIFEST.name)))
    return sorted(names, key=lambda name: (name != OUR_NAME, name))


@dataclass(frozen=True)
class Tree:
    root: Path
    installed: bool
    platform: Platform
    #: False when detection chose the platform.
    platform_was_named: bool
    archs: tuple[str, ...]
    #: False when it was built from a user's sources in place of the bundled suites.
    bundled: bool
    #: The name of each group of HIT roots.
    hit: tuple[str, ...]
    #: The folder of the ROCm that it was compiled with.
    rocm: str | None = None
    #: In a prefix, this is the commit of the sources when they were installed.
    commit: str = ""
    branch: str = ""
    #: The name of its project.
    name: str = OUR_NAME
    #: The names given to rocmtest_add_program.
    programs: tuple[str, ...] = ()
    sanitizers: tuple[str, ...] = ()

    @classmethod
    def at(cls, root: Path, name: str | None = None) -> "Tree | None":
        """Returns the tree of this name, or else the first. A build folder has only one."""
        name = name or next(iter(names_in(root)), OUR_NAME)
        manifest = root / tests_folder(name) / MANIFEST.name
        if not manifest.is_file():
            return None
        fields = read_versioned(manifest, _FORMAT)
        fields |= {key: tuple(value) for key, value in fields.items() if isinstance(value, list)}
        with damage_named(manifest):
            fields.update(platform=Platform(fields["platform"]), name=name)
            return cls(root, **fields)

    @classmethod
    def none(cls, here: Path) -> "Tree":
        """Returns an empty tree, for a run of the user's own programs."""
        return cls(here, False, Platform.HOST, True, (), False, hit=())

    def save(self) -> None:
        fields = {key: value for key, value in vars(self).items() if key not in ("root", "name")}
        write_versioned(self.manifest, _FORMAT, fields)

    def program(self, name: str) -> Path | None:
        """Returns the path of a program from rocmtest_add_program, if it was built."""
        return self.tests_dir / "test-programs" / name if name in self.programs else None

    @property
    def manifest(self) -> Path:
        return self.tests_dir / MANIFEST.name

    @property
    def tests_dir(self) -> Path:
        return self.root / tests_folder(self.name)

    @property
    def examples_dir(self) -> Path:
        return (self.tests_dir.parent if self.installed else self.root) / "examples"

    @property
    def built_for(self) -> str:
        return " ".join(filter(None, [str(self.platform), ",".join(self.archs)]))


@dataclass(frozen=True)
class UnderTest:
    """What a run tests."""

    #: The folder that the user named, which may be the profiler's own with nothing of ours in it.
    named: Path | None
    install_mode: bool
    #: Where our binaries come from: `named` if it has them, else our own build.
    tree: Tree
    #: The project whose tests are run in place of the bundled suites.
    project: Project | None = None
    #: The manifests of the shipped suites among its tests, and their name if they are all it has.
    shipped: tuple[Path, ...] = ()
    suite_name: str = ""
    #: The folder in which `rocmtest build` has built the ordinary CMake project under test.
    ordinary_build: Path | None = None

    @property
    def root(self) -> Path:
        return self.named or self.tree.root

    def output_folder(self, settings: Settings) -> Path:
        """Returns the default output folder. It is never in a prefix, which may be read-only."""
        if not self.install_mode:
            return (self.ordinary_build or self.root) / OUTPUT_FOLDER
        name = self.project.name if self.project else self.suite_name
        return Path(tempfile.gettempdir(), settings.user, name, OUTPUT_FOLDER)


def with_rocm_of(tree: Tree | None, settings: Settings) -> Settings:
    """Uses the ROCm that the tree was built with, unless the user has chosen another."""
    return replace(settings, built_with=Path(tree.rocm)) if tree and tree.rocm else settings


def default_build_dir(settings: Settings) -> Path:
    """Returns ROCPROFSYS_BUILD_DIR, unless that is another project's build folder."""
    named = settings.build_dir
    if named and (names_in(named) or not (named / "CMakeCache.txt").is_file()):
        return named
    project = Project.around(Path.cwd())
    return project.build_dir if project else Path("build").absolute()


def project_built_in(build_dir: Path) -> Project | None:
    home = cache_of(build_dir).get("CMAKE_HOME_DIRECTORY")
    return Project.at(Path(home)) if home else None


def project_under_test(
    settings: Settings, *, build_dir: Path | None = None, near: Sequence[Path] = ()
) -> Project | None:
    """Returns the project, or None for the bundled suites. See `find_under_test` for `near`."""
    if shipped := Project.shipped():
        return shipped
    if _enclosing_trees(near, OUR_NAME):
        return None
    local = next(filter(None, map(Project.around, [*near, Path.cwd()])), None)
    for folder in _named_folders(settings, build_dir).values():
        if names := names_in(folder):
            if local and local.name in names:
                return local
            return None if OUR_NAME in names else project_built_in(folder) or local
    return local


def find_under_test(
    settings: Settings,
    *,
    build_dir: Path | None = None,
    near: Sequence[Path] = (),
    fallback: Tree | None = None,
) -> UnderTest:
    """Finds the tree to test.

    `near` holds the running .pyz or the named test files, whose own tree comes before ./build.
    """
    named = _named_folders(settings, build_dir)
    for origin, folder in named.items():
        if not folder.is_dir():
            raise WorkspaceError(
                f"{origin} names {folder}, which is not a folder; correct it, or build first"
            )
    project = project_under_test(settings, build_dir=build_dir, near=near)
    name = project.name if project else OUR_NAME
    searched = list(named.values())
    if not build_dir:
        searched += _enclosing_trees(near, name)
        searched += [project.build_dir] if project and project != Project.shipped() else []
        searched += [folder / "build" for folder in (settings.source_dir, Path.cwd()) if folder]
        searched.append(Path.cwd())
    tree = next(filter(None, (Tree.at(folder, name) for folder in searched)), fallback)
    if tree is None:
        raise WorkspaceError(_why_not_found(list(dict.fromkeys(searched)), build_dir, project))
    install_mode = settings.install_dir is not None or (tree.installed and not named)
    return UnderTest(next(iter(named.values()), None), install_mode, tree, project)


def _named_folders(settings: Settings, build_dir: Path | None) -> dict[str, Path]:
    candidates = {
        "ROCPROFSYS_INSTALL_DIR": settings.install_dir,
        "--build-dir" if build_dir else "ROCPROFSYS_BUILD_DIR": build_dir or settings.build_dir,
    }
    return {origin: folder for origin, folder in candidates.items() if folder}


def _enclosing_trees(paths: Iterable[Path], name: str) -> list[Path]:
    folders = (folder for path in paths for folder in (path, *path.parents))
    tests = tests_folder(name).parts
    return [f.parents[len(tests) - 1] for f in folders if f.parts[-len(tests) :] == tests]


def _why_not_found(
    searched: Sequence[Path], build_dir: Path | None, project: Project | None
) -> str:
    if WINDOWS:
        return (
            "building the suites works only on Linux; "
            "give --ctest, --gtest, --catch2, --therock, --extended or Python tests of your own"
        )
    nothing = f"no test binaries{f' of {project.name}' if project else ''}"
    if other := next(filter(None, map(Tree.at, searched)), None):
        if other.installed:
            remedy = f"run {other.tests_dir / pyz_name(other.name)}"
        else:
            remedy = "run `rocmtest build`" if project else "run them from that project's folder"
        return f"{nothing} in {other.root}, which has those of {other.name}; {remedy}"
    if project and project == Project.shipped() and not build_dir:
        where = "it runs from its place in a prefix"
        return f"{nothing} around this file; {where}, so copy the whole prefix"
    if build_dir and (build_dir / "CTestTestfile.cmake").is_file():
        return (
            f"no test binaries of rocmtest's in {build_dir}; "
            f"to run its CTest tests, give --ctest {build_dir} in place of --build-dir"
        )
    if ordinary := next((each for each in searched if has_our_toolchain(cache_of(each))), None):
        return (
            f"{ordinary} holds an ordinary CMake project, and none of rocmtest's own programs; "
            f"give --ctest {ordinary} to run its tests, or -m benchmark to run only benchmarks"
        )
    return (
        f"{nothing} in {' or '.join(map(str, searched))}; "
        "run `rocmtest build`, or set ROCPROFSYS_BUILD_DIR to a build folder or "
        "ROCPROFSYS_INSTALL_DIR to a prefix installed with ROCPROFSYS_INSTALL_TESTING=ON"
    )
