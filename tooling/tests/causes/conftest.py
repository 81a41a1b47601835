import shutil
from pathlib import Path

import pytest

from gtest.compiled import built_once
from support import run


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    source = Path(__file__).with_name("faulty.cpp")
    return built_once(tmp_path_factory, "faulty", "g++", "-g", source, "-pthread")


@pytest.fixture
def gdb(monkeypatch):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    monkeypatch.delenv("ROCMTEST_DEBUGGER")


@pytest.fixture
def second_runs(gdb):
    namespaces = ("unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc")
    ways = ((*namespaces, *more, "true") for more in ((), ("--user", "--map-root-user")))
    if all(run(*way, expect=None).returncode for way in ways):
        pytest.skip("namespaces cannot be made here, so no crash is run again")
