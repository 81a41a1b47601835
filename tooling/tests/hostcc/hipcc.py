"""Each platform's hipcc, as a build writes it, and the programs that these tests give it."""

import os
import resource
import subprocess
from pathlib import Path

from filelock import FileLock

from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Platform
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.toolchain import write_toolchain

PROGRAMS = Path(__file__).parent / "programs"


def hipcc_in(folder, platform=Platform.HOST, *, archs=(), cxx=("c++",), sanitizers=()):
    wanted = Wanted(archs, cxx, sanitizers=sanitizers)
    return write_toolchain(
        folder, platform, wanted, build_type="Debug", settings=Settings.read()
    ).hipcc


def call(*words, cwd=None, **variables):
    return subprocess.run(
        list(map(str, words)),
        cwd=cwd,
        env=os.environ | variables,
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)),
    )


def _shared_folder(tmp_path_factory, *words):
    base = tmp_path_factory.getbasetemp()
    name = "-".join(words).replace("/", "-")
    return (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / name


def shared_hipcc(tmp_path_factory, *, cxx=("c++",), sanitizers=()):
    """Writes it once, however many workers ask."""
    folder = _shared_folder(tmp_path_factory, "hipcc", *cxx, *sanitizers)
    with FileLock(f"{folder}.lock"):
        if not (folder / "bin/hipcc").exists():
            hipcc_in(folder, cxx=cxx, sanitizers=sanitizers)
    return folder / "bin/hipcc"


def built(tmp_path_factory, source, *flags, **wanted):
    """Compiles once, however many workers ask."""
    hipcc = shared_hipcc(tmp_path_factory, **wanted)
    program = _shared_folder(tmp_path_factory, hipcc.parents[1].name, source, *flags, "program")
    with FileLock(f"{program}.lock"):
        if not program.exists():
            result = call(hipcc, *flags, PROGRAMS / source, "-o", program)
            assert (result.returncode, result.stderr) == (0, "")
    return program
