"""Compiles the selftests' Catch2 program, once for each version of Catch2."""

import os
from pathlib import Path

import pytest

from gtest.compiled import built_once
from support import REPOSITORY, WINDOWS, run, windows_program

SOURCE = Path(__file__).with_name("sample.cpp")
VERSIONS = [2] if WINDOWS else [2, 3]


def catch2_sample(version, tmp_path_factory):
    if WINDOWS:
        return windows_program("catch2-2.exe")
    prefix = REPOSITORY / ".venv/catch2-3"
    if version == 2:
        flags = ["-lCatch2WithMain"]
        present = os.path.isabs(run("g++", "-print-file-name=libCatch2WithMain.a").stdout)
    else:
        flags = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"]
        flags, present = [*flags, "-lCatch2Main", "-lCatch2"], prefix.is_dir()
    if not present:
        pytest.skip(f"Catch2 {version} is not installed; see ci/set-up")
    return built_once(tmp_path_factory, f"catch2-{version}", "g++", SOURCE, *flags)
