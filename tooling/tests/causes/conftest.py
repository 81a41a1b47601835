import shutil
from pathlib import Path

import pytest

from gtest.compiled import built_once


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    source = Path(__file__).with_name("faulty.cpp")
    return built_once(tmp_path_factory, "faulty", "g++", "-g", source, "-pthread")


@pytest.fixture
def gdb(monkeypatch):
    if not shutil.which("gdb"):
        pytest.skip("gdb is not installed")
    monkeypatch.delenv("ROCMTEST_DEBUGGER")
