"""Machines that people have: mixed GPUs, overrides, partitions, old drivers and containers."""

import errno
import os
from pathlib import Path

import pytest

from rocmtest.config.settings import Settings
from rocmtest.engine.devices import confining_variables, pool_devices
from rocmtest.errors import RocmtestError
from rocmtest.system.architectures import amd_can_run, nvidia_can_run
from rocmtest.system.gpu import Platform
from rocmtest.workspace.platforms import choose_archs, runnable_gpus
from rocmtest.workspace.tree import Tree
from support import rocmtest, run, write_files
from system.machines import TWO_NVIDIA, kfd_files

APU_AND_CARD = kfd_files(2, versions=[100306, 110000])
UUID = "{0}0000000-0000-0000-0000-000000000000"


def leased(found, archs, **options):
    tree = Tree(Path(), False, Platform.AMD, True, archs, False, ())
    return [gpu.arch for gpu in runnable_gpus(tree, found, {}, **options)]


def default_archs(found, platform=Platform.AMD, **variables):
    return choose_archs(platform, "", found, Settings.read(variables))


def nvidia_smi(*rows, listing=""):
    header = "index, name, uuid, pci.bus_id, compute_cap, mig.mode.current"
    table = "\n".join([header, *rows])
    return f"#!/bin/sh\nif [ $1 = -L ]; then echo '{listing}'; else echo '{table}'; fi\n"


def test_an_integrated_radeon_is_left_out_beside_a_card(machine):
    found = machine(APU_AND_CARD)
    assert default_archs(found) == ("gfx1100",)
    assert leased(found, ("gfx10-3-generic", "gfx1100")) == ["gfx1100"]
    assert leased(found, ("gfx10-3-generic", "gfx1100"), spare_too=True) == ["gfx1036", "gfx1100"]
    assert leased(found, ("gfx1036", "gfx1100")) == ["gfx1036", "gfx1100"]
    assert default_archs(machine({}, HIP_VISIBLE_DEVICES="0,1")) == ("gfx1036", "gfx1100")


def test_an_integrated_radeon_alone_and_beside_an_nvidia_card(machine):
    assert machine(kfd_files(1, versions=[110003])).platform is Platform.AMD
    found = machine({"bin/nvidia-smi": TWO_NVIDIA}, CUDA_VISIBLE_DEVICES="0")
    assert found.platform is Platform.NVIDIA
    assert default_archs(found, Platform.AMD) == ("gfx1103",)


def test_all_four_variables_agree_under_a_lease(machine):
    devices = pool_devices(machine(kfd_files(4)).gpus, "2,3")
    assert confining_variables(Platform.AMD, devices) == {
        "ROCR_VISIBLE_DEVICES": "2,3",
        "HIP_VISIBLE_DEVICES": "0,1",
        "CUDA_VISIBLE_DEVICES": "0,1",
        "GPU_DEVICE_ORDINAL": "0,1",
    }


@pytest.mark.parametrize(
    ("variables", "archs"),
    [
        ({"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["gfx1030", "gfx1030"]),
        ({"HSA_OVERRIDE_GFX_VERSION_2": "11.0.0"}, ["gfx1031", "gfx1100"]),
        (
            {"HSA_OVERRIDE_GFX_VERSION": "9.0.10", "HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"},
            ["gfx1030", "gfx90a"],
        ),
    ],
)
def test_an_override_gives_the_architecture(machine, variables, archs):
    found = machine(kfd_files(2, versions=[100301, 110002]), **variables)
    assert [gpu.arch for gpu in found.gpus] == archs
    assert "really gfx1102" in str(found)


def test_a_mistyped_override_is_named(machine):
    with pytest.raises(RocmtestError, match="HSA_OVERRIDE_GFX_VERSION is 'gfx1030'"):
        machine(kfd_files(1), HSA_OVERRIDE_GFX_VERSION="gfx1030")


@pytest.mark.parametrize(
    ("name", "value", "indices"),
    [
        ("HIP", "0,0,1", [0, 1]),
        ("HIP", "0, 1", [0]),
        ("HIP", "01", []),
        ("ROCR", "0,0,1", [0]),
        ("ROCR", "0, 1", [0, 1]),
        ("ROCR", "01", [1]),
    ],
)
def test_each_layer_reads_its_list_in_its_own_way(machine, name, value, indices):
    found = machine(kfd_files(2), **{f"{name}_VISIBLE_DEVICES": value})
    assert [gpu.index for gpu in found.gpus] == indices


def test_cuda_is_asked_what_a_number_means_on_unlike_gpus(machine, tmp_path):
    rows = (f"{n}, {name}, GPU-{UUID.format(n + 1)}, 0000:0{n}:00.0, {cap}, [N/A]"
            for n, (name, cap) in enumerate([("Slow", 7.5), ("Fast", 9.0)]))  # fmt: skip
    files = {"bin/nvidia-smi": nvidia_smi(*rows)}
    files["cuda.c"] = """
        int cuInit(int flags) { return 0; }
        int cuDeviceGetCount(int* count) { *count = 1; return 0; }
        int cuDeviceGet(int* device, int number) { return 0; }
        int cuDeviceGetUuid_v2(char* uuid, int device) { uuid[0] = 0x20; return 0; }
        """
    write_files(tmp_path, files | {"broken/libcuda.so.1": "damaged"})
    run("cc", "-shared", "-fPIC", "cuda.c", "-o", "libcuda.so.1", cwd=tmp_path)

    def seen(libraries, **more):
        return machine({}, CUDA_VISIBLE_DEVICES="0", LD_LIBRARY_PATH=str(libraries), **more)

    assert [gpu.name for gpu in seen(tmp_path).gpus] == ["Fast"]
    assert [gpu.name for gpu in seen(tmp_path, CUDA_DEVICE_ORDER="PCI_BUS_ID").gpus] == ["Slow"]
    assert seen(tmp_path / "broken").broken and "by their UUIDs" in str(seen(tmp_path / "broken"))


def test_mig_slices_are_the_devices(machine):
    listing = (
        "GPU 0: A100 (UUID: GPU-a)\n"
        "  MIG 3g.20gb     Device  0: (UUID: MIG-b)\n"
        "  MIG 1g.5gb      Device  1: (UUID: MIG-c)\n"
        "GPU 1: A100 (UUID: GPU-d)"
    )
    rows = [
        "0, A100, GPU-a, 0000:01:00.0, 8.0, Enabled",
        "1, A100, GPU-d, 0000:02:00.0, 8.0, Enabled",
    ]
    found = machine({"bin/nvidia-smi": nvidia_smi(*rows, listing=listing)})
    assert [(gpu.uuid, gpu.vram_bytes >> 30) for gpu in found.gpus] == [("MIG-b", 20), ("MIG-c", 5)]
    assert len({device.lock for device in pool_devices(found.gpus, None)}) == 2
    assert [device.label for device in pool_devices(found.gpus, "MIG-c")] == ["MIG-c"]
    one = machine({}, CUDA_VISIBLE_DEVICES="MIG-c")
    assert ([gpu.uuid for gpu in one.gpus], len(one.hidden)) == (["MIG-c"], 1)
    assert "no slices" in str(machine({"bin/nvidia-smi": nvidia_smi(*rows)}))


def test_partitions_with_one_address_keep_their_locks_in_a_container(machine, tmp_path):
    files = kfd_files(3)
    files = {name: text.replace("location_id", "unused") for name, text in files.items()}
    everywhere = pool_devices(machine(files).gpus, None)
    (tmp_path / "dev/dri/renderD128").unlink()
    contained = pool_devices(machine({}).gpus, None)
    assert len({device.lock for device in everywhere}) == 3
    assert [device.lock for device in contained] == [device.lock for device in everywhere[1:]]


def test_wsl_has_rocminfo_and_no_driver_files(machine):
    text = "WSL environment detected.\nAgent 1\n Name: gfx1100\n Node: 1\n Device Type: GPU\n"
    files = {"bin/rocminfo": f"#!/bin/sh\necho '{text}'", "bin/amd-smi": "#!/bin/sh\nexit 1"}
    assert str(machine(files, thorough=True)) == "1 x amd gfx1100"


def test_a_gpu_that_nvcc_has_dropped_is_left_out(machine, tmp_path):
    rows = [f"{n}, Card, GPU-{n}, 0000:0{n}:00.0, {cap}, [N/A]" for n, cap in enumerate([6.1, 9.0])]
    nvcc = "#!/bin/sh\necho compute_75; echo compute_90"
    found = machine({"bin/nvidia-smi": nvidia_smi(*rows), "bin/nvcc": nvcc})
    assert default_archs(found, Platform.NVIDIA, PATH=f"{tmp_path}/bin") == ("sm_90",)
    env = {"PATH": f"{tmp_path}/bin:{os.environ['PATH']}"}
    shown = rocmtest("configure", "--build-dir", tmp_path / "b", env=env).stdout
    assert "not building for nvidia sm_61 (Card): nvcc does not support it" in shown
    with pytest.raises(RocmtestError, match="no longer builds for sm_61"):
        alone = machine({"bin/nvidia-smi": nvidia_smi(rows[0])})
        default_archs(alone, Platform.NVIDIA, PATH=f"{tmp_path}/bin")


@pytest.mark.parametrize(
    ("built", "arch", "xnack", "runs"),
    [
        ("gfx9-generic", "gfx906", "", True),
        ("gfx9-generic", "gfx90a", "", False),
        ("gfx9-4-generic", "gfx950", "", True),
        ("gfx9-4-generic", "gfx90a", "", False),
        ("gfx10-1-generic", "gfx1030", "", False),
        ("gfx11-generic", "gfx1151", "", True),
        ("gfx90a:xnack+", "gfx90a", "", False),
        ("gfx90a:sramecc+:xnack+", "gfx90a", "1", True),
        ("gfx90a:xnack-", "gfx90a", "1", False),
        ("gfx90a", "gfx90a", "1", True),
        ("sm_90", "sm_100", "", True),
        ("sm_90", "sm_89", "", False),
        ("sm_90a", "sm_90", "", True),
        ("sm_90a", "sm_100", "", False),
        ("sm_100f", "sm_103", "", True),
        ("sm_100f", "sm_120", "", False),
    ],
)
def test_which_code_runs_where(built, arch, xnack, runs):
    can_run = amd_can_run if arch.startswith("gfx") else nvidia_can_run
    assert can_run([built], arch, {"HSA_XNACK": xnack}) is runs


@pytest.mark.parametrize(("code", "count"), [(errno.EPERM, 1), (errno.EACCES, 0)])
def test_a_render_node_that_refuses(machine, monkeypatch, code, count):
    def refusing(path, *arguments, opening=os.open, **keywords):
        if str(path).endswith("renderD128"):
            raise OSError(code, os.strerror(code), str(path))
        return opening(path, *arguments, **keywords)

    monkeypatch.setattr(os, "open", refusing)
    found = machine(kfd_files(2))
    assert len(found.gpus) == count
    assert count or "renderD128 (Permission denied)" in found.faults[0]


def test_a_driver_too_old_to_give_the_architecture(machine):
    script = (
        "#!/bin/sh\ncase $1 in *compute_cap*) echo 'Field \"compute_cap\" is not a valid field'\n"
        "exit 2; esac; echo 'index, name'; echo '0, Tesla T4'"
    )
    found = machine({"bin/nvidia-smi": script})
    assert (str(found), found.faults) == ("1 x nvidia (Tesla T4)", ())


@pytest.mark.parametrize("files", [{}, kfd_files(1)], ids=["no topology", "topology"])
def test_a_gpu_that_the_runtime_cannot_open_is_not_usable(machine, files):
    tools = {
        "bin/rocminfo": "#!/bin/sh\necho Unable to open /dev/kfd read-write; exit 1",
        "bin/amd-smi": """#!/bin/sh\necho '{"gpu_data": [{"gpu": 0}]}'""",
    }
    found = machine(files | tools, thorough=True)
    assert found.broken and "Unable to open /dev/kfd" in found.faults[0]
