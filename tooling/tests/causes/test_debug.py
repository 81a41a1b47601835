"""`--debug`, with the real gdb on a terminal."""

import os
import pty
import select
import sys

import pytest

from ctest.trees import ours, test, tree_of
from support import rocmtest, write_files


class Terminal:
    def __init__(self, folder, *arguments):
        self.shown, self._seen = "", 0
        command = [sys.executable, "-m", "rocmtest", "run", *arguments]
        self._pid, self._master = pty.fork()
        if not self._pid:
            os.chdir(folder)
            os.execve(sys.executable, command, {**os.environ, "TERM": "dumb"})

    def answer(self, prompt, keys=""):
        while (found := self.shown.find(prompt, self._seen)) < 0:
            assert select.select([self._master], [], [], 120)[0], self.shown
            try:
                self.shown += os.read(self._master, 4096).decode(errors="replace")
            except OSError:
                pytest.fail(self.shown)
        self._seen = found + len(prompt)
        os.write(self._master, keys.encode())

    def status(self):
        status = os.waitstatus_to_exitcode(os.waitpid(self._pid, 0)[1])
        os.close(self._master)
        return status


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("kind", ["ctest", "python"])
def test_the_program_has_its_variables_and_its_lease_and_ctrl_c(gdb, faulty, tmp_path, kind):
    properties = "ENVIRONMENT WAVE=64 TIMEOUT 0.01 RESOURCE_GROUPS gpus:1 FIXTURES_REQUIRED f"
    tree_of(
        tmp_path,
        f"add_test(it [[{faulty}]] hang)\nset_tests_properties(it PROPERTIES {properties})\n",
        test("prepare", "touch prepared", FIXTURES_SETUP="f"),
    )
    python = f"""
        import pytest
        @pytest.mark.gpu
        def test_it(run_program): run_program(["{faulty}", "hang"], env={{"WAVE": "64"}})
    """
    write_files(tmp_path, {"test_it.py": python, "out/results.json": "of the failure"})
    chosen = {"ctest": ["--ctest=.", "test_ctest.py::it"], "python": ["test_it.py"]}[kind]
    terminal = Terminal(tmp_path, "--debug", *chosen, "--gpu-pool=5", "--output-dir=out")
    terminal.answer("(gdb) ", "show environment ROCR_VISIBLE_DEVICES\n")
    terminal.answer("= 5", "show environment WAVE\n")
    terminal.answer("= 64", "run\n")
    terminal.answer("[New Thread", "\x03")
    terminal.answer("received signal SIGINT", "kill\ny\nquit\n")
    terminal.answer("it ran in the debugger")
    terminal.answer("1 skipped")
    assert terminal.status() == (0 if kind == "ctest" else 5)
    assert (tmp_path / "prepared").exists() == (kind == "ctest")
    assert (tmp_path / "out/results.json").read_text() == "of the failure"


def test_it_takes_one_test_and_a_debugger(gdb, tmp_path):
    tree = tree_of(tmp_path / "ct", test("a", "true"), test("b", "true"))
    ours(tree, expect=0)
    words = ("run", "--ctest=ct", "--output-dir=out", "--debug")
    assert "but 2 are selected" in rocmtest(*words, cwd=tmp_path, expect=4).stdout
    env = {"ROCMTEST_DEBUGGER": "none"}
    assert (
        "none of them was found"
        in rocmtest(*words, "-k", "b", cwd=tmp_path, env=env, expect=4).stdout
    )
    assert (tmp_path / "out/results.json").exists()
