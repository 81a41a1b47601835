"""A script that preloads AddressSanitizer means it for its tests, and not for rocmtest."""

import os
import sys

import pytest

from ctest.trees import test, tree_of
from rocmtest.system.gpu import ProbeState
from rocmtest.system.probing import probe_program
from support import rocmtest, run, write_files


@pytest.fixture(scope="module")
def library():
    if not os.path.isabs(path := run("g++", "-print-file-name=libasan.so").stdout.strip()):
        pytest.skip("the compiler has no AddressSanitizer")
    return path


def test_the_exit_status_is_that_of_the_tests_which_get_the_sanitizer(tmp_path, library):
    tree_of(tmp_path, test("a", 'echo "$LD_PRELOAD" >seen'))
    options = {"cwd": tmp_path, "env": {"LD_PRELOAD": library}}
    passed = rocmtest("run", "--ctest=.", "--output-dir=out", **options)
    assert "1 passed" in passed.stdout and "LeakSanitizer" not in passed.stdout
    assert (tmp_path / "seen").read_text().strip() == library
    rocmtest("report", "merge", "out", **options)
    rocmtest("run", "--ctest=absent", expect=4, **options)


def test_python_tests_get_it_and_their_exit_handlers_run(tmp_path, library):
    source = """
        import atexit, os, pathlib
        def test_it():
            atexit.register(pathlib.Path(__file__).with_name("seen").touch)
            assert "libasan" in os.environ["LD_PRELOAD"]
    """
    write_files(tmp_path, {"test_own.py": source})
    rocmtest("run", "test_own.py", cwd=tmp_path, env={"LD_PRELOAD": library})
    assert (tmp_path / "seen").exists()


def test_a_tool_that_finds_gpus_does_not_fail_for_its_leaks(library):
    leaking = [sys.executable, "-c", "import ctypes; [ctypes.CDLL(None).malloc(9) for _ in 'leak']"]
    env = {**os.environ, "LD_PRELOAD": library}
    assert run(*leaking, env=env, expect=None).returncode != 0
    assert probe_program("tool", leaking, lambda text: [], env).state is ProbeState.OK
