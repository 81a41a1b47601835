"""An edit to HIT's sources that no build has followed."""

import sys

import pytest

from ctest.trees import results_in
from support import rocmtest, run, write_files

pytestmark = pytest.mark.slow

PRINTS = '#include <stdio.h>\n#include "../word.h"\nint main(void) { return puts(WORD) < 0; }\n'
HIT = "/*\n * BUILD: %t %s\n * RUN: %t\n */\n"
PASSES = 'int puts(const char*);\nint main(void) { return puts("PASSED") < 0; }\n'
WORD = {"word.h": '#define WORD "PASSED"\n'}


def test_hit_sources(tmp_path):
    write_files(tmp_path, {"src/a.c": HIT + PRINTS, "src/b.c": HIT + PASSES} | WORD)
    rocmtest("build", "--platform=host", "--hit=src", cwd=tmp_path)

    def messages(*launcher, expect):
        run(sys.executable, *launcher, "--output-dir=out", cwd=tmp_path, expect=expect)
        found = results_in(tmp_path / "out").items()
        return {name.rpartition("/")[2]: each["message"] for name, each in found}

    write_files(tmp_path, {"src/notes.txt": "no directive"})
    assert messages("-m", "rocmtest", "run", expect=0) == {"a.tst": "", "b.tst": ""}
    write_files(tmp_path, {"src/new/c.c": HIT + PASSES} | WORD)
    said = messages("-m", "rocmtest", "run", expect=1)
    assert f"current sources: {tmp_path}/word.h has changed" in said["a.tst"]
    assert said["b.tst"] == ""
    assert said["cases"].endswith(f"build again: {tmp_path}/src/new/c.c")

    write_files(tmp_path, {"known.toml": '[[tests]]\nmatch = "a.tst"\nxfail = "why"'})
    rocmtest("run", "--test-config=known.toml", "-k", "a.tst", cwd=tmp_path, expect=1)

    installed = rocmtest("install", "--prefix=prefix", cwd=tmp_path).stdout
    assert "c.c is newer than the build" in installed and "those tests will fail" in installed
    said = messages("prefix/share/rocprofiler-systems/tests/rocprofsys-tests.pyz", expect=1)
    assert "was not built from its current sources" in said["a.tst"] and said["b.tst"] == ""

    assert "the .pyz gets" not in installed
    other = write_files(tmp_path, {"old/python": f'#!/bin/sh\nexec {sys.executable} "$@"'})
    run("cmake", "build", f"-DROCMTEST_PYTHON={other}/old/python", cwd=tmp_path)
    assert "the .pyz gets" in rocmtest("install", "--prefix=prefix", cwd=tmp_path).stdout

    rocmtest("build", cwd=tmp_path)
    assert messages("-m", "rocmtest", "run", expect=0).keys() == {"a.tst", "b.tst", "c.tst"}
