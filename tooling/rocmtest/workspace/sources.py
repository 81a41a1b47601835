"""Where our own files are: in a checkout, or shipped inside the package."""

from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import files_under

PACKAGE = Path(__file__).absolute().parents[1]
ROOT = PACKAGE / "shipped" if (PACKAGE / "shipped").is_dir() else PACKAGE.parents[1]
CMAKE = ROOT / "tooling/cmake"
INCLUDE = ROOT / "tooling/include"
#: This folder has <rocmtest/test.h>, and is on the include path of every HIP test.
HELPERS = INCLUDE / "helpers"
TEMPLATE = ROOT / "tooling/template"
ZIPAPP = ROOT / "zipapp"
#: Where a project's .pyz has that project's files.
SHIPPED_PROJECT = Path("rocmtest/shipped/project")
#: The folder of a .pyz that holds the third-party packages.
LIBRARIES = "rocmtest-libraries"


def suites_folder(settings: Settings) -> Path:
    """ROCPROFSYS_SOURCE_DIR may be another checkout of ours, or the profiler's own sources."""
    named = settings.source_dir
    return (
        named / "suites" if named and (named / "suites/pytest.ini").is_file() else ROOT / "suites"
    )


def anchors() -> list[Path]:
    """Returns the anchor files, each of which stands for all the tests of one kind."""
    top = sorted(Path(path.name) for path in (ROOT / "suites").glob("test_*.py"))
    return [*top, Path("benchmarks/test_benchmarks.py"), Path("functional/test_functional.py")]


def package_files(suites: Path) -> dict[Path, Path]:
    """Maps names in the wheel to our files, which are copied into build trees and the .pyz."""
    code = files_under(PACKAGE, "rocmtest")
    return {
        **{name: path for name, path in code.items() if name.parts[1] != "shipped"},
        **files_under(PACKAGE.parent / "rocprofiler_sdk", "rocprofiler_sdk"),
        **files_under(CMAKE, "rocmtest/shipped/tooling/cmake"),
        **files_under(INCLUDE, "rocmtest/shipped/tooling/include"),
        **files_under(TEMPLATE, "rocmtest/shipped/tooling/template"),
        **files_under(ZIPAPP, "rocmtest/shipped/zipapp"),
        **files_under(suites, "rocmtest/shipped/suites"),
    }
