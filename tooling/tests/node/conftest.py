import pytest

from support import write_files

#: Files in its folder give a GPU's ECC errors, its NVLink's CRC errors, and more NVLink counters.
NVIDIA_SMI = r"""#!/bin/sh
here=${0%/*}
case "$1" in
  -i) cat "$here/ecc-$2" 2>/dev/null || echo '[N/A], [N/A]' ;;
  nvlink) echo "  Link 1: CRC Errors: $(cat "$here/link-$4" 2>/dev/null || echo 0)"
          cat "$here/nvlink-$4" 2>/dev/null || true ;;
  topo) printf '\tGPU0\tGPU1\tGPU2\tGPU3\tCPU Affinity\n'
        printf 'GPU0\t X \tNV4\tNV4\tSYS\t0-7\nGPU1\tNV4\t X \tNV4\tSYS\t0-7\n'
        printf 'GPU2\tNV4\tNV4\t X \tPIX\t0-7\nGPU3\tSYS\tSYS\tPIX\t X \t0-7\n' ;;
  *) echo 'index, name, uuid, pci.bus_id, pci.device_id, memory.total [MiB], compute_cap'
     for n in $(seq 0 $((${CARDS:-4} - 1))); do
       echo "$n, NVIDIA H100 PCIe, GPU-$n, 00000000:F$n:00.0, 0x233110DE, 81559 MiB, 9.0"
     done ;;
esac
"""


@pytest.fixture
def node(tmp_path, monkeypatch):
    """A folder to run in, on a machine that seems to have four GPUs."""
    write_files(tmp_path, {"bin/nvidia-smi": NVIDIA_SMI.encode()})
    monkeypatch.setenv("PATH", str(tmp_path / "bin"), prepend=":")
    monkeypatch.setenv("ROCMTEST_LOCK_DIR", str(tmp_path / "locks"))
    monkeypatch.setenv("ROCMTEST_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path
