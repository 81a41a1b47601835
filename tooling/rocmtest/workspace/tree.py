"""A build tree or install prefix that holds our test binaries, and how a run finds one."""

import tempfile
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.files import read_versioned, write_versioned
from rocmtest.system.gpu import Platform

SHARE = Path("share/rocprofiler-systems")
TESTS = SHARE / "tests"
MANIFEST = TESTS / "rocmtest.json"
OUTPUT_FOLDER = "rocprof-sys-pytest-output"
#: Format 1 lacks the fields that have defaults.
_FORMAT = 2


class WorkspaceError(RocmtestError):
    """A tree cannot be found, configured, built or installed."""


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
    #: Of a prefix: its sources', when it was installed.
    commit: str = ""
    branch: str = ""

    @classmethod
    def at(cls, root: Path) -> "Tree | None":
        if not (root / MANIFEST).is_file():
            return None
        fields = read_versioned(root / MANIFEST, _FORMAT)
        fields.update(
            platform=Platform(fields["platform"]),
            archs=tuple(fields["archs"]),
            hit=tuple(fields["hit"]),
        )
        return cls(root, **fields)

    @classmethod
    def none(cls, here: Path) -> "Tree":
        """It stands for the user's own programs."""
        return cls(here, False, Platform.HOST, True, (), False, hit=())

    def save(self) -> None:
        fields = {name: value for name, value in vars(self).items() if name != "root"}
        write_versioned(self.root / MANIFEST, _FORMAT, fields)

    @property
    def tests_dir(self) -> Path:
        return self.root / TESTS

    @property
    def examples_dir(self) -> Path:
        return self.root / SHARE / "examples" if self.installed else self.root / "examples"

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

    @property
    def root(self) -> Path:
        return self.named or self.tree.root

    def output_folder(self, settings: Settings) -> Path:
        """The default one. A prefix may be read-only."""
        parent = Path(tempfile.gettempdir(), settings.user) if self.install_mode else self.root
        return parent / OUTPUT_FOLDER


def with_rocm_of(tree: Tree | None, settings: Settings) -> Settings:
    """Unless the user has named or activated another, a tree keeps to the ROCm that it knows."""
    return replace(settings, built_with=Path(tree.rocm)) if tree and tree.rocm else settings


def default_build_dir(settings: Settings) -> Path:
    """ROCPROFSYS_BUILD_DIR, unless it is another project's build, which is not ours to change."""
    named = settings.build_dir
    if named and ((named / MANIFEST).is_file() or not (named / "CMakeCache.txt").is_file()):
        return named
    return Path("build").absolute()


def find_under_test(
    settings: Settings,
    *,
    build_dir: Path | None = None,
    near: Iterable[Path] = (),
    fallback: Tree | None = None,
) -> UnderTest:
    """`near` are the running .pyz or test files, whose own tree comes before ./build."""
    candidates = {
        "ROCPROFSYS_INSTALL_DIR": settings.install_dir,
        "--build-dir" if build_dir else "ROCPROFSYS_BUILD_DIR": build_dir or settings.build_dir,
    }
    named = {origin: folder for origin, folder in candidates.items() if folder}
    for origin, folder in named.items():
        if not folder.is_dir():
            raise WorkspaceError(
                f"{origin} names {folder}, which is not a folder; correct it, or build first"
            )
    searched = list(named.values())
    if not build_dir:
        searched += _enclosing_trees(near)
        searched += [folder / "build" for folder in (settings.source_dir, Path.cwd()) if folder]
        searched.append(Path.cwd())
    tree = next(filter(None, map(Tree.at, searched)), fallback)
    if tree is None and build_dir and (build_dir / "CTestTestfile.cmake").is_file():
        raise WorkspaceError(
            f"no test binaries of rocmtest's in {build_dir}; "
            f"to run its CTest tests, give --ctest {build_dir} in place of --build-dir"
        )
    if tree is None:
        raise WorkspaceError(
            f"no test binaries in {' or '.join(map(str, dict.fromkeys(searched)))}; "
            "run `rocmtest build`, or set ROCPROFSYS_BUILD_DIR to a build folder or "
            "ROCPROFSYS_INSTALL_DIR to a prefix installed with ROCPROFSYS_INSTALL_TESTING=ON"
        )
    install_mode = settings.install_dir is not None or (tree.installed and not named)
    return UnderTest(next(iter(named.values()), None), install_mode, tree)


def _enclosing_trees(paths: Iterable[Path]) -> list[Path]:
    folders = (folder for path in paths for folder in (path, *path.parents))
    depth = len(TESTS.parts)
    return [f.parents[depth - 1] for f in folders if f.parts[-depth:] == TESTS.parts]
