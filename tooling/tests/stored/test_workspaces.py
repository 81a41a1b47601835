"""`project-N/` and `lists-N/` have the files of a project and of a build tree at version N."""

import json
import shutil
from pathlib import Path

import pytest

from rocmtest.kinds import programs
from rocmtest.profilers import workloads
from rocmtest.profilers.errors import Absent, ProfilerError
from rocmtest.workspace import project
from support import rocmtest, write_files

HERE = Path(__file__).parent


def versions(newest):
    return pytest.mark.parametrize("version", range(1, newest + 1))


@versions(project._FORMAT)
def test_a_project_is_found_from_below_and_runs_its_own_tests(version, tmp_path):
    shutil.copy(HERE / f"project-{version}" / project.MARKER, tmp_path)
    assert json.loads((tmp_path / project.MARKER).read_text())["format"] == version
    write_files(tmp_path, {"tests/pytest.ini": "[pytest]", "tests/test_a.py": "def test_it(): ..."})
    shown = rocmtest("run", "test_a.py", cwd=tmp_path / "tests").stdout
    assert "project: my-kernels" in shown and "1 passed" in shown


@versions(programs._FORMAT)
def test_a_list_of_catch2_programs_opens_whole(version, tree):
    shutil.copy(HERE / f"lists-{version}/catch2.json", tree.tests_dir)
    (program,) = programs.registered_in(tree, "catch2")
    assert (program.name, program.path) == ("unit_tests", tree.root / "unit_tests")
    assert (program.environment, program.markers, program.timeout) == ({"A": "b"}, ("slow",), 60)


@versions(workloads._LIST_FORMAT)
def test_a_list_of_workloads_tells_a_failed_build_from_one_that_was_left_out(version, tree):
    stored = HERE / f"lists-{version}" / workloads._LIST
    write_files(tree.examples_dir, {stored.name: stored.read_bytes()})
    found = workloads.Workloads([], tree, tree.root)
    for name in json.loads(stored.read_text())["workloads"]:
        with pytest.raises(ProfilerError, match="failed to build"):
            found.program(name)
    with pytest.raises(Absent):
        found.program("roctx")
