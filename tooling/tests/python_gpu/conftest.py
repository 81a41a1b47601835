import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from support import rocmtest, run, write_files

#: Like PyTorch's test utilities, it opens the devices as it is imported.
RUNTIME = """
import ctypes, json, os, pathlib

HERE = pathlib.Path(os.environ["STAND_IN_FOLDER"])
hip = ctypes.CDLL(os.environ["STAND_IN_LIBRARY"])
hip.visibleDevices.restype = ctypes.c_char_p
DEVICES = [each for each in hip.visibleDevices().decode().split(",") if each]

def log(name, **facts):
    with open(HERE / name, "a") as file:
        print(json.dumps({"pid": os.getpid(), "devices": DEVICES, **facts}), file=file)

def holders(device):
    '''The processes that have the device open.'''
    inode = str((HERE / f"holds.{device}").stat().st_ino)
    locks = [line.split() for line in open("/proc/locks")]
    return sorted({int(each[4]) for each in locks if each[5].rpartition(":")[2] == inode})

def use(**facts):
    test = os.environ["PYTEST_CURRENT_TEST"].rpartition(" ")[0].partition("::")[2]
    others = [pid for device in DEVICES for pid in holders(device) if pid != os.getpid()]
    log("used", test=test, others=others, **facts)
    if hip.hipDeviceSynchronize():
        raise RuntimeError("an illegal memory access was encountered")

log("opened")
"""
IMPORTS = "import ctypes, os, subprocess, sys, time, pytest, runtime\nfrom runtime import use\n"
PLUGINS = ("--disable-plugin-autoload", "-p", "xdist", "-p", "rerunfailures")


@pytest.fixture(scope="session")
def hip_stand_in(tmp_path_factory):
    library = tmp_path_factory.mktemp("hip") / "libamdhip64.so"
    run("cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("hip_stand_in.c"))
    return library


@pytest.fixture
def suite(tmp_path, hip_stand_in, monkeypatch):
    """Runs a module that uses the stand-in, and gives the results and the stand-in's logs."""
    monkeypatch.setenv("STAND_IN_FOLDER", str(tmp_path))
    monkeypatch.setenv("ROCMTEST_LOCK_DIR", str(tmp_path / "locks"))
    monkeypatch.setenv("ROCMTEST_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.delenv("MASTER_PORT", raising=False)

    def read(name):
        lines = (tmp_path / name).read_text().splitlines() if (tmp_path / name).exists() else ()
        (tmp_path / name).unlink(missing_ok=True)
        return list(map(json.loads, lines))

    def run_suite(source, *words, files=None, expect=0, plain=False, is_known=True, env=None):
        library = hip_stand_in if is_known else shutil.copy(hip_stand_in, tmp_path / "other.so")
        given = {"runtime.py": RUNTIME, "pytest.ini": "[pytest]\n", **(files or {})}
        write_files(tmp_path, given | {"test_it.py": source})
        module = tmp_path / "test_it.py"
        module.write_text(IMPORTS + module.read_text())
        words = [*PLUGINS, "--output-dir=out", *words]
        named = [] if any(word.startswith("test_") for word in words) else ["test_it.py"]
        options = {"cwd": tmp_path, "expect": expect}
        options["env"] = {"STAND_IN_LIBRARY": library, **(env or {})}
        if plain:
            ran = run(sys.executable, "-m", "pytest", *named, *words, **options)
        else:
            ran = rocmtest("run", *named, *words, **options)
        stored = json.loads((tmp_path / "out/results.json").read_text())
        results = {each["id"].partition("::")[2] or each["id"]: each for each in stored["results"]}
        outcomes = {name: result["outcome"] for name, result in results.items()}
        return SimpleNamespace(
            said=ran.stdout,
            stored=stored,
            results=results,
            bad={name for name, outcome in outcomes.items() if outcome in ("failed", "error")},
            outcomes=outcomes,
            used=read("used"),
            opened=read("opened"),
        )

    return run_suite
