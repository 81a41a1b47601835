"""Which ROCm is used, however it was installed."""

from dataclasses import replace
from pathlib import Path

import pytest

from rocmtest.config import rocm
from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.profilers.errors import Absent
from rocmtest.profilers.installation import ROCPROFV3, find_installation
from rocmtest.system.detect import detect
from rocmtest.system.gpu import Platform
from rocmtest.system.rocm_build import read_rocm
from rocmtest.workspace.tree import UnderTest
from support import write_files

PROGRAM = "#!/bin/sh\n"
PLACES = ("opt", "usr", "conda", "module", "tarball", "named", "built")


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(rocm, "_PACKAGED", tmp_path / "opt")
    monkeypatch.setattr(rocm, "_SYSTEM", tmp_path / "usr")
    files = {f"{place}/lib/libamdhip64.so.6": "" for place in PLACES}
    return write_files(tmp_path, files | {f"{place}/bin/sh": "" for place in PLACES})


def test_the_order(root):
    environ = {
        "THEROCK_BIN_DIR": f"{root}/tarball/bin",
        "ROCM_PATH": f"{root}/named",
        "HIP_PATH": f"{root}/module",
        "PATH": f"{root}/usr/bin:{root}/nothing/bin:{root}/conda/bin:{root}/module/bin",
    }
    chosen = []
    while environ:
        chosen.append(rocm.choose_rocm(environ, root / "built").root.name)
        del environ[next(iter(environ))]
    for place in ("built", "opt", "usr"):
        chosen.append(rocm.choose_rocm({}, root / "built").root.name)
        (root / place / "lib/libamdhip64.so.6").unlink()
    assert chosen == ["tarball", "named", "module", "conda", "built", "opt", "usr"]


def test_a_link_to_hipcc_leads_to_its_rocm(root):
    write_files(root, {"named/bin/hipcc": PROGRAM, "home/bin/other": ""})
    (root / "home/bin/hipcc").symlink_to(root / "named/bin/hipcc")
    assert rocm.choose_rocm({"PATH": f"{root}/home/bin"}).root == root / "named"


def test_pips_wheels(root):
    def chosen(script):
        write_files(root, {"venv/bin/hipcc": PROGRAM, "venv/bin/rocm-sdk": PROGRAM + script})
        return rocm.choose_rocm({"PATH": f"{root}/venv/bin"}).root

    assert (
        chosen(f'echo Unpacking; [ "$*" = "path --root" ] && echo {root}/named') == root / "named"
    )
    with pytest.raises(RocmtestError, match="exited with 1: no devel; fix it"):
        chosen("echo no devel; exit 1")
    core = root / "venv/lib/python3.12/site-packages/_rocm_sdk_core"
    core.mkdir(parents=True)
    assert chosen("exit 1") == core


def test_nothing_is_taken_from_beside_a_therock_tree(root, tree):
    agent = PROGRAM + "echo 'Agent 1\n Name: gfx90a\n Device Type: GPU'"
    files = {"named/bin/rocminfo": agent, "named/bin/rocprofv3": PROGRAM}
    write_files(root, files | {"named/.info/version": "6.0.0", "tarball/.info/version": "7.9.0"})
    environ = {"ROCM_PATH": f"{root}/named", "PATH": f"{root}/named/bin"}
    subject, settings = UnderTest(None, False, tree), Settings.read(environ)
    assert detect(settings, root=root).gpus and find_installation(ROCPROFV3, subject, settings)
    settings = Settings.read(environ | {"THEROCK_BIN_DIR": f"{root}/tarball/bin"})
    assert not detect(settings, root=root).gpus and read_rocm(settings).version == "7.9.0"
    with pytest.raises(Absent, match="which THEROCK_BIN_DIR names"):
        find_installation(ROCPROFV3, subject, settings)


@pytest.mark.parametrize(
    ("names", "build_type"),
    [
        ("lib/libdebuginfod.so lib/librocm-debug-agent.so", "Release"),
        ("lib/a.debug", "Debug"),
        ("share/therock/therock_manifest.json", "TheRock"),
        ("conda-meta/hip-runtime-amd-6.3.3-h1_0.json lib/libLLVMDebugInfoPDB.a", "conda"),
    ],
)
def test_the_build_type(root, names, build_type):
    write_files(root / "named", dict.fromkeys(["lib/libhiprtc.so", *names.split()], ""))
    assert read_rocm(Settings.read({"ROCM_PATH": f"{root}/named"})).build_type == build_type


def test_the_version_of_condas(root):
    write_files(root, {"named/conda-meta/hip-runtime-amd-6.3.3-h1_0.json": ""})
    assert read_rocm(Settings.read({"ROCM_PATH": f"{root}/named"})).version == "6.3.3"


@pytest.mark.parametrize(
    ("variables", "header", "libraries"),
    [
        ({}, "built (the tests were built with it)", ""),
        ({"ROCM_PATH": "named"}, "named (named by ROCM_PATH)", "named/lib"),
        (
            {"ROCM_PATH": "named", "LD_LIBRARY_PATH": "conda/lib"},
            "named (*), but LD_LIBRARY_PATH gives programs the HIP runtime in */conda/lib",
            "conda/lib named/lib",
        ),
        (
            {"THEROCK_BIN_DIR": "tarball/bin", "LD_LIBRARY_PATH": "conda/lib"},
            "tarball (named by THEROCK_BIN_DIR)",
            "tarball/lib conda/lib",
        ),
    ],
)
def test_a_run_names_it_and_gives_it_to_programs(
    root, tree, pytester, run_suite, monkeypatch, variables, header, libraries
):
    replace(tree, platform=Platform.AMD, archs=("gfx90a",), rocm=f"{root}/built").save()
    monkeypatch.setattr(rocm, "_SYSTEM", Path("/usr"))  # which is on this run's PATH
    for name in ("ROCM_PATH", "HIP_PATH", "LD_LIBRARY_PATH"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, f"{root}/{value}")
    expected = ":".join(f"{root}/{folder}" for folder in libraries.split())
    pytester.makepyfile(
        test_it=f"""
        def test_it(run_program):
            assert run_program(["true"]).env.get("LD_LIBRARY_PATH", "") == {expected!r}
        """
    )
    result = run_suite()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines([f"ROCm: {root}/{header}"])
