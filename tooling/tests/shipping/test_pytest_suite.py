"""A pytest suite with no CMake, run by a Python that has packages and plugins of its own."""

import importlib
import shutil
import sys
from types import SimpleNamespace

import pytest

from ctest.trees import verdicts
from shipping.prefixes import start, state_of
from support import rocmtest, run, write_files

SUITE = {
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["."]\nxfail_strict = true\n',
    "conftest.py": "def pytest_addoption(parser):\n    parser.addoption('--size', default='1')\n",
    "helpers/__init__.py": "from constants import ANSWER\n",
    "constants.py": "ANSWER = '42'\n",
    "models/weights.txt": "",
    "docs/test_not_ours.py": "def test_it():\n    assert False\n",
    "rocmtest.toml": '[[tests]]\nmatch = "test_known"\nxfail = "known"\n',
    "tests/data/answer.txt": "42",
    "tests/test_all.py": """
        import importlib.metadata, pathlib, sys
        import pytest
        from helpers import ANSWER

        AT_IMPORT = open("tests/data/answer.txt").read()

        def test_data():
            assert AT_IMPORT == pathlib.Path("tests/data/answer.txt").read_text() == ANSWER

        def test_writes():
            with pathlib.Path(__file__).with_name("written").open("x"):
                pass

        @pytest.mark.parametrize("name", ["filelock", "yaml", "pygments.util"])
        def test_machines_package(name):
            assert "site-packages/rocmtest" not in importlib.import_module(name).__file__
            assert importlib.metadata.version("filelock") == "99"

        @pytest.mark.timeout(1)
        def test_overdue():
            pass

        @pytest.mark.xfail
        def test_strict():
            pass

        def test_known():
            assert pathlib.Path("models/weights.txt").exists()
    """,
}
MACHINE = {
    "iniconfig.py": "raise ImportError",
    "iniconfig-0.1.dist-info/METADATA": "Name: iniconfig\nVersion: 0.1\n",
    "filelock-99.dist-info/METADATA": "Name: filelock\nVersion: 99\n",
    "pytest_timeout.py": """
        def pytest_runtest_call(item):
            assert not item.get_closest_marker("timeout")
    """,
    "pytest_timeout-1.dist-info/METADATA": "Name: pytest-timeout\nVersion: 1\n",
    "pytest_timeout-1.dist-info/entry_points.txt": "[pytest11]\ntimeout = pytest_timeout\n",
}
OLD_PLUGIN = {
    "old.py": "from _pytest.removed import thing\n",
    "old-1.dist-info/METADATA": "Name: old\nVersion: 1\n",
    "old-1.dist-info/entry_points.txt": "[pytest11]\nancient = old\n",
}
EXPECTED = {
    **dict.fromkeys(["test_data", "test_writes"], "passed"),
    **{f"test_machines_package[{n}]": "passed" for n in ("filelock", "yaml")},
    "test_machines_package[pygments.util]": "passed",
    "test_overdue": "failed",
    "test_strict": "failed",
    "test_known": "xfailed",
}


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    top = tmp_path_factory.mktemp("pytest-suite")
    checkout = write_files(top / "mine", SUITE)
    said = rocmtest("install", "--pytest=tests", "--prefix", top / "prefix", cwd=checkout).stdout
    prefix = shutil.move(top / "prefix", top / "moved")
    shutil.rmtree(checkout)
    run(sys.executable, "-m", "venv", "--without-pip", top / "machine")
    packages = write_files(next(top.glob("machine/lib/*/site-packages")), MACHINE)
    for name in ("filelock", "yaml", "pygments"):  # The run itself uses these too.
        (packages / name).symlink_to(importlib.import_module(name).__path__[0])
    pyz, python = prefix / "share/mine/tests/mine-tests.pyz", [top / "machine/bin/python"]
    return SimpleNamespace(prefix=prefix, pyz=pyz, python=python, said=said, checkout=checkout)


@pytest.mark.parametrize("workers", [(), ("-n", "2")])
def test_it_sees_the_machines_packages_and_plugins(shipped, tmp_path, workers):
    before, words = state_of(shipped.prefix), ("--size", "2", "--junit-xml=r.xml", *workers)
    finished = start(shipped.pyz, tmp_path, *words, python=shipped.python, expect=1)
    assert verdicts(finished.results) == EXPECTED and "iniconfig 0.1" in finished.stdout
    assert {each["id"].partition("::")[0] for each in finished.results.values()} == {
        "tests/test_all.py"
    }
    assert (tmp_path / "r.xml").exists() and state_of(shipped.prefix) == before


def test_installing_names_what_the_suite_may_miss(shipped):
    assert "pytest-timeout" in shipped.said and f"{shipped.checkout}/models" in shipped.said


def test_a_missing_plugin_is_refused_by_name(shipped, tmp_path):
    assert "pytest-timeout" in start(shipped.pyz, tmp_path, expect=4).stdout
    # A checkout at hand must not take the place of the shipped file.
    write_files(tmp_path, {"tests/test_all.py": "def test_data():\n    assert False\n"})
    found = start(shipped.pyz, tmp_path, "-p", "no:timeout", "-n1", "tests/test_all.py::test_data")
    assert verdicts(found.results) == {"test_data": "passed"}


def test_a_plugin_that_does_not_load_is_refused_by_name(shipped, tmp_path):
    env = {"PYTHONPATH": write_files(tmp_path / "packages", OLD_PLUGIN)}
    said = start(shipped.pyz, tmp_path, python=shipped.python, env=env, expect=4).stdout
    assert "-p no:ancient" in said
