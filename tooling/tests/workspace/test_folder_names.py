"""Folders whose names are not in the locale's encoding."""

import os

import pytest

from rocmtest.workspace.tree import TESTS
from support import rocmtest, run, write_files

ASCII_ONLY = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
#: As in en_US.UTF-8, which a machine need not have.
STRICT_UTF_8 = {"LC_ALL": "C.UTF-8", "PYTHONIOENCODING": "utf-8:strict"}
SOURCE = """
    /*
     * CMAKECMD: copy %S/a.c %B/é
     * BUILD: %t %s
     * RUN: %t é
     * RUN: absent
     */
    #include <stdio.h>
    int main(void) { return puts("PASSED") < 0; }
    """


@pytest.mark.parametrize(
    ("name", "env"), [("café".encode("latin-1"), STRICT_UTF_8), ("café".encode(), ASCII_ONLY)]
)
def test_from_sources_to_a_prefix(tmp_path, name, env):
    folder = tmp_path / os.fsdecode(name)
    source, build, prefix = folder / "src", folder / "build", folder / "prefix"
    write_files(source, {f"{folder.name}/a.c": SOURCE})
    assert "absent.tst" in rocmtest("hit", "list", source, "--platform=host", env=env).stdout
    assert "never built" in rocmtest("hit", "check", source, env=env, expect=1).stdout
    built = rocmtest("build", "--platform=host", "--hit", source, "--build-dir", build, env=env)
    assert "never built" in built.stdout
    assert "no work to do" in rocmtest("build", "--build-dir", build, env=env).stdout
    run("ctest", "--no-tests=error", "-E", "absent", cwd=build, env=env)
    rocmtest("install", "--build-dir", build, "--prefix", prefix, env=env)
    assert (prefix / TESTS / "directed_tests" / folder.name / "a").is_file()
    assert (prefix / TESTS / "é").is_file()
    assert (prefix / TESTS / "rocprofsys-tests.pyz").is_file()
