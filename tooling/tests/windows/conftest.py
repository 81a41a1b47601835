import shutil
import sysconfig
import venv
from pathlib import Path

import pytest

from support import run, windows_program
from windows.machines import FOLDER


@pytest.fixture
def here(tmp_path, monkeypatch):
    folder = tmp_path / FOLDER
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PIDS", str(folder / "pids"))
    for name in ("HIP_PATH", "ROCM_PATH", "GITHUB_EVENT_NAME", "GITHUB_OUTPUT", "GITHUB_REF_NAME"):
        monkeypatch.delenv(name, raising=False)
    yield folder
    monkeypatch.undo()


@pytest.fixture
def stand_in(here):
    return Path(shutil.copy(windows_program("stand-in.exe"), here))


@pytest.fixture(scope="session")
def bare_python(tmp_path_factory):
    venv.create(folder := tmp_path_factory.mktemp("bare"))
    return folder / "Scripts/python.exe"


@pytest.fixture(params=["wheel", "pyz"])
def launcher(request, monkeypatch):
    """The installed command, or the .pyz that Linux built with a Python that has no packages."""
    monkeypatch.delenv("PYTHONPATH")
    if request.param == "wheel":
        return [Path(sysconfig.get_path("scripts"), "rocmtest.exe")]
    return [request.getfixturevalue("bare_python"), windows_program("rocprofsys-tests.pyz")]


@pytest.fixture
def user(launcher, here):
    """Runs a command, and gives what it printed."""

    def command(*arguments, expect=0, **env):
        shown = run(*launcher, *arguments, env=env, expect=expect).stdout
        assert "Traceback" not in shown and "INTERNALERROR" not in shown
        return shown

    return command
