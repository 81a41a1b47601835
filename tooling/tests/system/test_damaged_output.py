"""Whatever the driver's files or the vendors' tools say, finding GPUs gives an answer."""

import pytest

from benchmarks.mutation import mutations
from rocmtest.system import kfd, nvidia
from rocmtest.system.gpu import Gpu, Platform, ProbeState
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
