"""Copies the pytest suites and this package into a build tree, for plain `pytest` to run there."""

from pathlib import Path

from rocmtest.files import files_under, mirror, write_if_changed
from rocmtest.workspace import sources
from rocmtest.workspace.project import OUR_NAME, Project
from rocmtest.workspace.tree import tests_folder

#: What CTest runs a HIT test with, in the tree's tests folder.
RUN_HIT = "python/rocmtest/shipped/tooling/cmake/run_hit.py"
#: Where a folder may have its benchmarks' configuration.
CONFIG_PLACES = ("config.yml", "configs/config.yml")
CONFIG_AS_BUILT = "CMakeFiles/rocmtest/config.yml"
_NEEDED_ONLY_TO_BUILD = (".c", ".cpp", ".h", ".hpp", ".hip", ".cmake")
_CONFTEST = '''"""Loads the copy of rocmtest that was staged beside these tests."""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "python"))
pytest_plugins = ["rocmtest.plugin", "rocmtest.plugin.traces"]
'''


def stage(build_dir: Path, suites: Path, name: str = OUR_NAME) -> list[Path]:
    """Returns the files that were copied."""
    tests_dir, package = build_dir / tests_folder(name), sources.package_files(suites)
    mirror(package, tests_dir / "python")
    if name == OUR_NAME:  # pytest runs a project's tests where they are
        _stage_suites(build_dir, suites, tests_dir)
    return list(package.values())


def keep_config(build_dir: Path, project: Project) -> list[Path]:
    """Copies config.yml into the build, so that `bench ab` has it after the sources change.

    Returns the file that was copied, if there is one.
    """
    found = config_in(project.tests)
    write_if_changed(build_dir / CONFIG_AS_BUILT, found.read_bytes() if found else b"")
    return [found] if found else []


def config_in(folder: Path) -> Path | None:
    return next((folder / place for place in CONFIG_PLACES if (folder / place).is_file()), None)


def _stage_suites(build_dir: Path, suites: Path, tests_dir: Path) -> None:
    conftest = build_dir / "CMakeFiles/rocmtest/conftest.py"
    write_if_changed(conftest, _CONFTEST)
    tests = {
        name: path
        for name, path in files_under(suites).items()
        if name.suffix not in _NEEDED_ONLY_TO_BUILD and name.name != "CMakeLists.txt"
    }
    mirror({**tests, Path("conftest.py"): conftest}, tests_dir / "pytest")
    pins = (sources.ZIPAPP / "requirements.txt").read_text()
    write_if_changed(tests_dir / "requirements.txt", pins)
