"""Taking a crash's stack with the real gdb changes no verdict and no file of the user's."""

import os
import shutil
import socket
import sys
from pathlib import Path

import pytest

from ctest.trees import ctest_verdicts, ours, results_in, test, tree_of, verdicts
from rocmtest.engine.debugger import Debugger
from rocmtest.engine.runtime import Runtime
from rocmtest.engine.sandbox import Sandbox
from rocmtest.engine.stacks import Stacks
from support import run, write_files

FRAME = "fill (values=0x0) at"
#: It runs a command in a namespace of users where no further namespace can be made.
NO_NAMESPACES = (
    *("unshare", "--user", "--map-root-user", "sh", "-c"),
    'for kind in user mnt; do echo 0 >/proc/sys/user/max_${kind}_namespaces; done; exec "$@"',
    "sh",
)
#: It runs a command as a user who has no privileges.
UNPRIVILEGED = ("unshare", "--user", "--map-user=1000", "--map-group=1000")


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def crashing_tree(folder, faulty):
    """A second run would overwrite, add, remove and rename files, also outside its own folder."""
    script = (
        "echo run >>count; echo run >>../count; if [ -e first ]; then "
        f"mkdir ready && echo second >first && rm data && mv old new || exit; "
        f"else echo first >first; fi; exec {faulty} crash"
    )
    write_files(folder, {"data": "kept", "old": "kept"})
    after = test("after", "[ -e ready ]", DEPENDS="crash")
    return tree_of(folder, test("crash", script), after)


@pytest.mark.parametrize("launcher", [(), UNPRIVILEGED, NO_NAMESPACES], ids=["we", "user", "none"])
def test_files_and_verdicts_are_as_under_ctest(second_runs, faulty, tmp_path, launcher):
    if launcher and run(*launcher, "true", expect=None).returncode:
        pytest.skip("namespaces of users cannot be made here")
    theirs, tree = (crashing_tree(tmp_path / name / "tree", faulty) for name in ("a", "b"))
    expected = ctest_verdicts(theirs)
    command = (sys.executable, "-m", "rocmtest", "run", "--ctest", tree, "--output-dir=out")
    run(*launcher, *command, cwd=tmp_path, expect=1)
    results = results_in(tmp_path / "out")
    assert verdicts(results) == expected == {"crash": "failed", "after": "failed"}
    for each in (theirs, tree):
        shutil.rmtree(each / "Testing", ignore_errors=True)
    assert files_in(tree.parent) == files_in(theirs.parent)
    stack = results["crash"]["stack"]
    if launcher == NO_NAMESPACES:
        assert FRAME not in stack
        stack = run("sh", "-c", f"{stack.splitlines()[-1]} </dev/null", expect=None).stdout
    assert FRAME in stack


def test_the_second_run_reaches_no_server_and_no_process(second_runs, faulty, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.socket().connect_ex({server.getsockname()})"
        script = f'"{sys.executable}" -c "{connect}"; kill -0 {os.getpid()} 2>&- && echo there'
        tree = tree_of(tmp_path / "t", test("it", f"{script} || echo alone; exec {faulty} crash"))
        result = ours(tree, expect=1).results["it"]
        server.setblocking(False)
        server.accept()[0].close()
        with pytest.raises(BlockingIOError):
            server.accept()
    assert FRAME in result["stack"] and {"there", "alone"} <= {*result["output"].splitlines()}


def test_a_program_named_core_stays(second_runs, faulty, tmp_path):
    tree = tree_of(tmp_path / "tree", "add_test(a ./core crash)\nadd_test(b ./core fine)")
    shutil.copy(faulty, tree / "core")
    results = ours(tree, expect=1).results
    assert verdicts(results) == {"a": "failed", "b": "passed"} and FRAME in results["a"]["stack"]
    assert (tree / "core").read_bytes() == faulty.read_bytes()


@pytest.mark.parametrize("how", ["crash", "hang"])
def test_an_emulator_is_preloaded_into_the_program_alone(second_runs, faulty, tmp_path, how):
    source = r"""
        #define _GNU_SOURCE
        #include <errno.h>
        #include <stdio.h>
        #include <stdlib.h>
        #include <string.h>
        __attribute__((constructor)) static void start(void) {
          if (!strcmp(program_invocation_short_name, "gdb")) abort();
          if (!strcmp(program_invocation_short_name, "faulty")) puts("on");
        }
    """
    write_files(tmp_path, {"emulator.c": source})
    run("cc", "-shared", "-fPIC", "emulator.c", "-o", "emulator.so", cwd=tmp_path)
    runtime = Runtime(first={"LD_PRELOAD": (str(tmp_path / "emulator.so"),)})
    sandbox = Sandbox(str(tmp_path / "test"), os.environ, timeout=1, runtime=runtime)
    stacks = Stacks(Debugger(shutil.which("gdb")))
    sandbox.at_timeout = stacks.of_hang
    finished = sandbox.run([faulty, how], timeout=60 if how == "crash" else 1)
    stacks.add_to_crash(sandbox, finished)
    assert " in main (" in finished.stack
    assert "on" in finished.log.text().splitlines()
