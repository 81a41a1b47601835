"""Compiles the selftests' GoogleTest programs, each once however many workers want it."""

import os

import pytest
from filelock import FileLock

from support import REPOSITORY, WINDOWS, run, windows_program

INCLUDE = REPOSITORY / "tooling/include"
PROGRAMS = REPOSITORY / "tooling/tests/include/isolated"


def require_googletest():
    probe = run("g++", "-print-file-name=libgtest.a").stdout
    if not os.path.isabs(probe):
        pytest.skip("GoogleTest is not installed (Debian: apt-get install libgtest-dev)")


def compiled(tmp_path_factory, name, *arguments, compiler="g++"):
    if WINDOWS:
        return windows_program(f"gtest-{name}.exe")
    require_googletest()
    words = ["-std=c++17", *arguments, f"-I{INCLUDE}", "-lgtest_main", "-lgtest", "-pthread"]
    return built_once(tmp_path_factory, f"gtest-{name}", compiler, *words)


def built_once(tmp_path_factory, name, *command):
    base = tmp_path_factory.getbasetemp()
    program = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name
    with FileLock(f"{program}.lock"):
        if not program.exists():
            run(*command, "-o", program)
    return program
