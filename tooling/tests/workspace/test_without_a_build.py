"""What needs none of our programs runs in a folder with no build."""

import pytest

from support import rocmtest, write_files

NO_BUILD = "no build was found"
CONFIG = "Config: {Functional: [{name: greets, command: echo hello, expect: hello}]}"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(write_files(tmp_path, {"config.yml": CONFIG}))


def test_own_tests(tmp_path):
    write_files(tmp_path, {"test_mine.py": "def test_it(run_program): run_program(['true'])"})
    shown = rocmtest("run", "test_mine.py").stdout
    assert "1 passed" in shown and NO_BUILD not in shown and "build mode" not in shown


def test_a_named_program_leaves_nothing_out(scripted):
    shown = rocmtest("run", "--gtest", scripted, env={"CASES": "Lib.Works=pass"}).stdout
    assert "1 passed" in shown and NO_BUILD not in shown


def test_a_folder_given_to_an_option_does_not_choose_the_settings(tmp_path):
    files = {"mine/test_mine.py": "def test_it(): assert True", "other/pytest.ini": "[pytest]"}
    write_files(tmp_path, {**files, "mine/pytest.ini": "[pytest]\naddopts = -v"})
    shown = rocmtest("run", "--output-dir", "other", "mine").stdout
    assert "test_mine.py::test_it PASSED" in shown


def test_chosen_extended_tests():
    shown = rocmtest("run", "--extended", "-k", "custom").stdout
    assert "1 passed" in shown and NO_BUILD in shown
    assert "\nfunctional/test_functional.py ." in shown


@pytest.fixture
def cmake_project(tmp_path):
    """Here a run that names nothing would take the CTest tests of `build`."""
    write_files(tmp_path, {"build/CMakeCache.txt": f"CMAKE_HOME_DIRECTORY:INTERNAL={tmp_path}"})


@pytest.mark.usefixtures("cmake_project")
@pytest.mark.parametrize("marker", [["-m", "functional"], ["-mfunctional"]])
def test_a_marker_chooses_extended_tests_in_a_cmake_project(marker):
    assert "1 passed" in rocmtest("run", *marker, "-k", "custom").stdout


@pytest.mark.usefixtures("cmake_project")
def test_trace_files():
    arguments = ("-k", "TestRocDecodeFiles", "--require=traces", "--csv-input=absent.csv")
    assert "no file absent.csv" in rocmtest("run", *arguments, expect=1).stdout


@pytest.mark.parametrize("arguments", [["--extended"], ["-k", "Memcpy"], ["test_hit.py"]])
def test_the_bundled_suites_need_one(arguments):
    assert "run `rocmtest build`" in rocmtest("run", *arguments, expect=4).stdout
