"""pip rewrites rocmtest's headers at an upgrade, which leaves a user's programs as good as ever."""

import os
import time

from rocmtest.workspace.outdated import why_outdated_anywhere
from support import run, write_files

INSTALLED = ".venv/lib/site-packages/rocmtest/shipped/tooling/include"
PROJECT = {
    "CMakeLists.txt": f"""
        cmake_minimum_required(VERSION 3.24)
        project(theirs C)
        add_executable(unit unit.c)
        target_include_directories(unit PRIVATE {INSTALLED})
        """,
    "unit.c": '#include "ours.h"\n#include "theirs.h"\nint main(void) { return OURS + THEIRS; }\n',
    "theirs.h": "#define THEIRS 0\n",
    f"{INSTALLED}/ours.h": "#define OURS 0\n",
}


def edit(path):
    path.write_text(path.read_text().replace("0", "1"))
    os.utime(path, (time.time() + 5,) * 2)


def test_only_the_users_own_headers_make_a_program_stale(tmp_path):
    write_files(tmp_path, PROJECT)
    run("cmake", "-G", "Ninja", "-S", tmp_path, "-B", tmp_path / "build")
    run("cmake", "--build", tmp_path / "build")
    edit(tmp_path / INSTALLED / "ours.h")
    assert why_outdated_anywhere(tmp_path / "build/unit") == ""
    edit(tmp_path / "theirs.h")
    assert "theirs.h" in why_outdated_anywhere(tmp_path / "build/unit")
