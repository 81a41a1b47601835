"""Each common mistake gets its cause and a remedy, and no traceback."""

from dataclasses import replace

import pytest

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.vendors import VENDORS
from rocmtest.workspace import sources
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.platforms import TARGETS, choose_archs, runnable_gpus
from rocmtest.workspace.toolchain import write_toolchain
from rocmtest.workspace.tree import Tree, WorkspaceError, find_under_test
from support import rocmtest, write_files


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        ("build --platform=intel", {}, "unknown platform 'intel'; choose amd, nvidia or host"),
        ("build", {"PATH": "/nowhere", "CXX": None}, "no C++ compiler is on PATH; install"),
        ("build", {"CXX": "g++-99"}, "CXX names g++-99"),
        ("build --hit=gone", {}, "gone is not a folder"),
        ("build --build-dir=theirs", {}, "another project's build folder"),
        ("clean --build-dir=theirs", {}, "so it was not removed"),
        ("install --prefix=p", {}, "run `rocmtest build` first"),
        ("run", {}, "no test binaries in"),
        ("run", {"ROCPROFSYS_INSTALL_DIR": "theirs"}, "no test binaries in"),
        ("run", {"ROCPROFSYS_INSTALL_DIR": "gone"}, "ROCPROFSYS_INSTALL_DIR names"),
        ("run", {"ROCPROFSYS_USE_ROCPD": "2"}, "set it to ON or OFF"),
    ],
)
def test_commands(tmp_path, arguments, env, message):
    write_files(tmp_path, {"theirs/CMakeCache.txt": "CMAKE_PROJECT_NAME:STATIC=theirs\n"})
    finished = rocmtest(*arguments.split(), env=env, cwd=tmp_path, expect=None)
    assert finished.returncode != 0
    assert message in finished.stdout and len(finished.stdout.strip().splitlines()) == 1
    assert (tmp_path / "theirs/CMakeCache.txt").exists()


@pytest.mark.parametrize(("platform", "tool"), [(Platform.AMD, "hipcc"), (Platform.NVIDIA, "nvcc")])
def test_a_missing_gpu_compiler(tmp_path, platform, tool):
    settings = Settings.read(dict.fromkeys(["PATH", "ROCM_PATH", "CUDA_PATH"], str(tmp_path)))
    with pytest.raises(WorkspaceError, match=f"needs {tool}.*--platform host"):
        write_toolchain(tmp_path, platform, Wanted([], ["c++"]), build_type="", settings=settings)


@pytest.mark.parametrize("platform", Platform)
def test_a_platform_is_in_every_table(platform):
    assert (platform in VENDORS) == bool(TARGETS[platform].archs)
    assert (sources.CMAKE / f"hipcc/{platform}.sh").is_file()


def test_architectures():
    settings = Settings.read({})
    machine = Machine(gpus=(Gpu(Platform.AMD, 0, "gfx942"), Gpu(Platform.AMD, 1, "gfx942")))
    assert choose_archs(Platform.AMD, "", machine, settings) == ("gfx942",)
    assert choose_archs(Platform.AMD, "", Machine(), settings) == ("gfx90a",)
    assert choose_archs(Platform.NVIDIA, "80; SM_90", machine, settings) == ("sm_80", "sm_90")
    for platform in (Platform.NVIDIA, Platform.HOST):
        with pytest.raises(WorkspaceError, match="gfx90a"):
            choose_archs(platform, "gfx90a", machine, settings)


@pytest.mark.parametrize(
    ("built", "found", "runs"),
    [
        ("gfx90a:xnack+", "gfx90a", True),
        ("gfx90a:xnack-", "gfx90a", False),
        ("gfx90a", "gfx942", False),
        ("gfx11-generic", "gfx1101", True),
        ("sm_80", "sm_100", True),
        ("sm_90", "sm_80", False),
    ],
)
def test_which_gpus_the_binaries_suit(tree, built, found, runs):
    platform = Platform.AMD if built.startswith("gfx") else Platform.NVIDIA
    machine = Machine(gpus=(Gpu(platform, 0, found),))
    tree = replace(tree, platform=platform, archs=(built,))
    assert bool(runnable_gpus(tree, machine, {"HSA_XNACK": "1"})) is runs


def test_a_prefix_without_our_binaries_borrows_those_of_our_build(tree, tmp_path):
    named = {"ROCPROFSYS_INSTALL_DIR": str(tmp_path), "ROCPROFSYS_BUILD_DIR": str(tree.root)}
    subject = find_under_test(Settings.read(named))
    assert (subject.root, subject.install_mode, subject.tree) == (tmp_path, True, tree)


@pytest.mark.parametrize("fields", ['{"format": 1}', '{"format": 1, "platform": "host", "x": 1}'])
def test_a_damaged_manifest_is_named(tree, fields):
    tree.manifest.write_text(fields)
    with pytest.raises(RocmtestError, match=r"rocmtest\.json is damaged"):
        Tree.at(tree.root)
