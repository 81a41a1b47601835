"""Runs a shipped suite as a test machine would: with a bare Python, and without CMake."""

import shutil
import sys
from pathlib import Path

from ctest.trees import results_in
from support import run

BARE = (sys.executable, "-S")


def path_without_cmake(folder):
    folder.mkdir(exist_ok=True)
    for name in ("sh", "cat", "grep", "sleep", "dirname", "touch"):
        if not (folder / name).exists():
            (folder / name).symlink_to(shutil.which(name))
    return folder


def start(pyz, here, *arguments, python=BARE, expect=0, env=None):
    """The finished run, with its `results` by name if it had any."""
    env = {"PYTHONPATH": None, "PATH": path_without_cmake(here / "bin"), **(env or {})}
    finished = run(*python, pyz, *arguments, "--output-dir=out", env=env, cwd=here, expect=expect)
    assert "Traceback" not in finished.stdout and "INTERNALERROR" not in finished.stdout
    finished.results = results_in(here / "out") if (here / "out/results.json").exists() else {}
    return finished


def state_of(folder):
    return {path: path.lstat().st_ctime_ns for path in (folder, *Path(folder).rglob("*"))}
