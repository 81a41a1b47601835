"""Whatever the driver's files or the vendors' tools say, finding GPUs gives an answer."""

import json

import pytest

from benchmarks.mutation import mutations
from rocmtest.system import kfd, nvidia, tools
from rocmtest.system.architectures import capability, is_integrated
from rocmtest.system.gpu import Gpu, Platform, ProbeState
from rocmtest.system.inventory import _gpu_report
from rocmtest.system.pci import pci_gpus
from support import write_files
from system.machines import kfd_files, pci_files

NODE = "sys/class/kfd/kfd/topology/nodes/1"
KFD = {**kfd_files(1), f"{NODE}/mem_banks/0/properties": "size_in_bytes 68702699520\n"}
SLICES = "GPU 0: A100 (UUID: GPU-a)\n  MIG 1g.5gb Device 0: (UUID: MIG-b)\n"


def damaged(root, files, name, count=200):
    """Saves each mutation of one file in turn, and at last a byte that is not text."""
    write_files(root, files)
    for data in (*(text.encode() for text in mutations([files[name]], 1, count)), b"\xff"):
        (root / name).write_bytes(data)
        yield


@pytest.mark.parametrize("name", [f"{NODE}/properties", f"{NODE}/mem_banks/0/properties"])
def test_the_kernel_drivers_topology(tmp_path, name):
    probes = [kfd.probe_kfd(tmp_path) for _ in damaged(tmp_path, KFD, name)]
    assert {probe.state for probe in probes} == {ProbeState.OK, ProbeState.FAILED}
    for gpu in (gpu for probe in probes for gpu in probe.gpus):
        assert 0 <= (gpu.vram_bytes or 0) < 2**64 and 0 <= gpu.compute_units < 2**64


@pytest.mark.parametrize("name", list(pci_files("")))
def test_the_pci_bus(tmp_path, name):
    counts = {len(pci_gpus(tmp_path)) for _ in damaged(tmp_path, pci_files("0x1002"), name, 50)}
    # Any chip of a known vendor and class counts.
    assert counts == ({1} if name.endswith("/device") else {0, 1})


def test_a_pci_device_that_goes_while_it_is_read(tmp_path):
    files = {**pci_files("0x1002"), "sys/bus/pci/devices/0000:02:00.0/vendor": "0x1002\n"}
    assert [gpu.bdf for gpu in pci_gpus(write_files(tmp_path, files))] == ["0000:01:00.0"]


def test_the_list_of_mig_slices():
    whole = [Gpu(Platform.NVIDIA, 0, name="A100")]
    found = [list(nvidia._slices(text, whole)) for text in mutations([SLICES], 1, 1000)]
    assert {0, 1} <= set(map(len, found))
    assert all(gpu.is_slice and (gpu.vram_bytes or 0) < 2**64 for gpus in found for gpu in gpus)


ASIC = {"market_name": "MI210", "device_id": "0x740f", "num_compute_units": 104, "rev_id": "0x02"}
AMD_SMI = {"asic": ASIC | {"target_graphics_version": "gfx90a"}, "driver": {"version": "6.8"}}
AMD_SMI |= {"vram": {"size": {"value": 65520}}, "partition": {"compute_partition": "SPX"}}
CARD = {"Card series": "MI100", "PCI Bus": "0000:01:00.0", "Device ID": "0x738c"}
CARD |= {"VRAM Total Memory (B)": "1024", "MEC firmware version": "65"}
LISTINGS = {
    "rocminfo": "Agent 1\n Name: gfx90a\n Device Type: GPU\n Chip ID: 29711(0x740f)\n"
    " BDFID: 256\n Compute Unit: 104\n Size: 1024(0x400) KB\n Max Clock Freq. (MHz): 1700\n",
    "amd_smi": json.dumps({"gpu_data": [AMD_SMI]}, indent=1),
    "rocm_smi": json.dumps({"card0": CARD, "system": {"Driver version": "6.8"}}),
    "nvidia_smi": "index, name, memory.total [MiB], compute_cap\n0, Card, 1024 MiB, 9.0\n",
}


@pytest.mark.parametrize("tool", LISTINGS)
def test_the_vendors_listings(tool):
    parse, refused = getattr(tools, f"parse_{tool}"), 0
    for text in mutations([LISTINGS[tool]], 1, 1000):
        try:
            gpus = parse(text)
        except ValueError:  # which a probe reports as output that was not understood
            refused += 1
            continue
        for gpu in gpus:
            json.dumps([str(gpu), hash(gpu), is_integrated(gpu.arch), _gpu_report(gpu)])
            assert tool != "nvidia_smi" or isinstance(capability(gpu.arch or "sm_0"), int)
    assert len(parse(LISTINGS[tool])) == 1 and 0 < refused < 1000
