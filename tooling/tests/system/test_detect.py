"""Detection on made-up machines, and on real tools' output."""

import json

import pytest

from rocmtest.system import kfd, probing, tools
from rocmtest.system.gpu import Platform, ProbeState
from rocmtest.workspace.platforms import default_platform
from rocmtest.workspace.tree import WorkspaceError
from support import rocmtest, write_files
from system.machines import TWO_NVIDIA, kfd_files, pci_files


def test_the_default_follows_the_device(machine):
    assert default_platform(machine({"bin/nvcc": "#!/bin/sh"})) is Platform.HOST
    assert default_platform(machine({"bin/nvidia-smi": TWO_NVIDIA})) is Platform.NVIDIA
    assert default_platform(machine(kfd_files(1))) is Platform.AMD


@pytest.mark.parametrize(
    ("variables", "indices"),
    [
        ({}, [0, 1, 2, 3]),
        ({"ROCR_VISIBLE_DEVICES": "3, 1"}, [3, 1]),
        ({"ROCR_VISIBLE_DEVICES": "2,3", "HIP_VISIBLE_DEVICES": "1"}, [3]),
        ({"CUDA_VISIBLE_DEVICES": "2"}, [2]),
        ({"CUDA_VISIBLE_DEVICES": "2", "HIP_VISIBLE_DEVICES": "1"}, [1]),
        ({"HIP_VISIBLE_DEVICES": "0,9,1"}, [0]),
        ({"ROCR_VISIBLE_DEVICES": "GPU-0000000000000002"}, [1]),
        ({"HIP_VISIBLE_DEVICES": "-1"}, []),
    ],
)
def test_amd_visibility(machine, variables, indices):
    found = machine(kfd_files(4), **variables)
    assert [gpu.index for gpu in found.gpus] == indices
    assert (len(found.hidden), found.faults) == (4 - len(indices), ())


@pytest.mark.parametrize(
    ("value", "uuid"), [("1", "GPU-bbbb"), ("GPU-b", "GPU-bbbb"), ("MIG-c", "MIG-c")]
)
def test_nvidia_visibility(machine, value, uuid):
    found = machine({"bin/nvidia-smi": TWO_NVIDIA}, CUDA_VISIBLE_DEVICES=value)
    assert [(gpu.uuid, gpu.arch) for gpu in found.gpus] == [(uuid, "sm_90")]


NO_DRIVER = {"bin/rocminfo": "#!/bin/sh\necho ROCk module is NOT loaded; exit 1"}


@pytest.mark.parametrize(
    ("files", "variables", "cause"),
    [
        (pci_files("0x1002", "0x120000"), {}, "PCI bus has an amd GPU at 0000:01:00.0"),
        (pci_files("0x10de"), {}, "PCI bus has an nvidia GPU"),
        (pci_files("0x1002") | NO_DRIVER, {}, "ROCk module is NOT loaded"),
        (kfd_files(1, openable=False), {}, "cannot open .*dev/kfd"),
        (kfd_files(1), {"ROCR_VISIBLE_DEVICES": "5"}, "ROCR_VISIBLE_DEVICES=5 selects none"),
        ({"bin/nvidia-smi": "#!/bin/sh\necho version mismatch; exit 18"}, {}, "18: version mis"),
        ({"bin/amd-smi": "#!/bin/sh\necho hello"}, {}, "amd-smi: its output was not understood"),
        ({"bin/rocminfo": "#!/no/shell"}, {}, "rocminfo: cannot start"),
    ],
)
def test_a_broken_gpu_does_not_fall_back_to_host(machine, files, variables, cause):
    with pytest.raises(WorkspaceError, match=cause):
        default_platform(machine(files, **variables))


@pytest.mark.parametrize(
    "files",
    [
        NO_DRIVER,
        pci_files("0x1a03"),
        pci_files("0x10de", "0x040300"),
        pci_files("0x1002", device="0x515e"),
    ],
    ids=["tools but no card", "console chip", "audio", "old AMD console chip"],
)
def test_these_are_not_broken_gpus(machine, files):
    assert default_platform(machine(files)) is Platform.HOST


def test_a_probe_that_hangs_is_reported_as_hung(machine, monkeypatch):
    monkeypatch.setattr(probing, "PROBE_SECONDS", 1)
    found = machine({"bin/nvidia-smi": "#!/bin/sh\necho GPU fell off; exec /bin/sleep 600"})
    assert found.probes[-1].state is ProbeState.HUNG
    assert found.broken and "timed out after 1 s: GPU fell off" in str(found)


def test_a_container_sees_only_the_gpus_it_can_open(machine):
    files = kfd_files(2)
    del files["dev/dri/renderD128"]
    assert [(gpu.index, gpu.bdf) for gpu in machine(files).gpus] == [(0, "0000:02:00.0")]


def test_later_sources_fill_in_what_kfd_lacks(machine):
    agent = "Agent 1\n Name: gfx90a\n Marketing Name: Big\n Device Type: GPU\n BDFID: 256\n"
    files = kfd_files(1) | {"bin/rocminfo": f"#!/bin/sh\necho '{agent}'"}
    assert str(machine(files)) == "1 x amd gfx90a"
    assert str(machine(files, thorough=True)) == "1 x amd gfx90a (Big)"


def test_the_system_command(tmp_path):
    write_files(tmp_path, {"nvidia-smi": TWO_NVIDIA})
    env = {"PATH": tmp_path, "ROCM_PATH": tmp_path}
    shown = json.loads(rocmtest("system", "--json", env=env).stdout)
    assert [gpu["arch"] for gpu in shown["gpus"] if gpu["platform"] == "nvidia"] == ["sm_90"] * 2
    assert "2 x nvidia sm_90 (Card)" in rocmtest("system", env=env).stdout


def test_real_output(corpus):
    folder, compared = corpus / "tool-output", 0
    parsers = {
        "rocminfo": lambda path: tools.parse_rocminfo(path.read_text()),
        "amd-smi": lambda path: tools.parse_amd_smi(path.read_text()),
        "nvidia-smi": lambda path: tools.parse_nvidia_smi(path.read_text()),
        "kfd": lambda path: [kfd.gpu_of(0, node) for node in kfd.read_gpu_nodes(path / "nodes")],
    }
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if not isinstance(expected, dict) or expected.get("tool") not in parsers:
            continue
        if expected["status"] != "ok":
            with pytest.raises(ValueError, match="no agents"):
                parsers[expected["tool"]](folder / name)
            continue
        for gpu, facts in zip(
            parsers[expected["tool"]](folder / name), expected["gpus"], strict=True
        ):
            for key in facts.keys() & {"arch", "name", "device_id", "compute_units", "vram_bytes"}:
                assert getattr(gpu, key) == facts[key], (name, key)
            for key, shift in {"vram_kib": 10, "vram_mb": 20, "memory_total_mib": 20}.items():
                assert key not in facts or gpu.vram_bytes == facts[key] << shift, name
            compared += 1
    assert compared == 23
