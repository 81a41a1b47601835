"""The cache's copies of shipped suites: which one a process gets, and when they are removed."""

import fcntl
import os
import sys
import time
from pathlib import Path

from rocmtest.workspace.shipping.suite import COPIES, MANIFEST
from support import rocmtest, run, write_files

SUITE = Path(__file__).parents[1] / "stored/suite-1"
TAKE_A_COPY = f"""
from pathlib import Path
from rocmtest.workspace.shipping.working_copy import working_copy
print(working_copy(Path({str(SUITE / MANIFEST)!r})).folder.name, flush=True)
"""


def test_a_run_removes_only_the_copies_that_are_old_and_unused(tmp_path):
    copies = tmp_path / "cache" / COPIES
    days = {"old/1": 8, "old/2": 8, "recent/1": 6, "old/notes": 8}
    write_files(tmp_path, {"mine/file": "x"})
    for name, age in days.items():
        write_files(copies, {f"{name}/data/file": "x", f"{name}.lock": ""})
        os.utime(copies / f"{name}.lock", (time.time() - age * 86400,) * 2)
    (copies / "old/1/link").symlink_to(tmp_path / "mine")
    (copies / "old/1/data").chmod(0o500)
    with (copies / "old/2.lock").open("r+") as in_use:
        fcntl.flock(in_use, fcntl.LOCK_EX)
        env = {"ROCMTEST_CACHE_DIR": tmp_path / "cache"}
        rocmtest("run", "--ctest", SUITE, "--output-dir", tmp_path / "out", env=env)
    assert {name for name in days if not (copies / name).exists()} == {"old/1"}
    assert (tmp_path / "mine/file").exists()


def test_a_worker_shares_its_runs_copy_although_an_earlier_one_has_become_free(tmp_path):
    first = tmp_path / "cache" / COPIES / "greeter/1.lock"
    write_files(first.parent, {first.name: ""})
    script = f"""
import fcntl, subprocess, sys
with open({str(first)!r}, "r+") as other_run:
    fcntl.flock(other_run, fcntl.LOCK_EX)
    exec({TAKE_A_COPY!r})
subprocess.run([sys.executable, "-c", {TAKE_A_COPY!r}], check=True)
"""
    shown = run(sys.executable, "-c", script, env={"ROCMTEST_CACHE_DIR": tmp_path / "cache"})
    assert shown.stdout.split() == ["2", "2"]
