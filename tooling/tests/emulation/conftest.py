import json
from dataclasses import replace
from pathlib import Path

import pytest

from emulation.stand_ins import ROCJITSU
from rocmtest.system.gpu import Platform
from support import run, write_files
from system.machines import kfd_files


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    path = tmp_path_factory.mktemp("emulator") / "librocjitsu.so"
    run("c++", "-shared", "-fPIC", "-w", Path(__file__).with_name("stand_in.cpp"), "-o", path)
    return path


@pytest.fixture
def rocm(tmp_path, library, monkeypatch):
    """A ROCm with the emulator in it, which can show one or two gfx942."""
    root = tmp_path / "rocm"
    for count in (1, 2):
        files = kfd_files(count, versions=[90402] * count)
        files |= {
            f"sys/class/kfd/kfd/topology/nodes/{n}/gpu_id": f"{n}\n" for n in range(count + 1)
        }
        write_files(root / f"machines/{count}", files)
    files = {"bin/rocjitsu": ROCJITSU, "lib/librocjitsu.so": library.read_bytes()}
    files["share/rocjitsu/configs/gfx942.json"] = '{"vm": {}}'
    for arch, version in {"gfx942": 90402, "gfx950": 90500}.items():
        gpu = {"device": {"gfx_target_version": version}}
        config = {"machines": str(root / "machines"), "vm": {"gpu": gpu}}
        files[f"share/rocjitsu/configs/{arch}_kmd.json"] = json.dumps(config)
    monkeypatch.setenv("ROCM_PATH", str(root))
    return write_files(root, files)


@pytest.fixture
def amd_tree(tree):
    replace(tree, platform=Platform.AMD, archs=("gfx942",)).save()
