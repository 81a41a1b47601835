"""The commands of docs/how-to/shipping.md, run as they are written."""

import re

import pytest

from ctest.trees import test, tree_of
from manual.pages import blocks, page
from support import run, write_files


@pytest.mark.slow
def test_the_examples(tmp_path):
    tree_of(tmp_path / "build", *(test(name, ":", LABELS="quick") for name in "ab"))
    files = {"build/CMakeCache.txt": "CMAKE_PROJECT_NAME:STATIC=demo\n"}
    write_files(tmp_path, {**files, "tests/test_it.py": "def test_it():\n    assert __file__\n"})
    script = "".join(blocks(page("shipping.md"), "sh"))
    shown = run("bash", "-eu", "-c", script, cwd=tmp_path, env={"TMPDIR": tmp_path}).stdout
    assert re.findall(r"(\d+) passed", shown) == ["2", "1", "1", "2"]
