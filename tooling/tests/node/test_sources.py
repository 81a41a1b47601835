"""AMD's counters and links, in the forms that its driver and amd-smi give them."""

import json

from rocmtest.config.settings import Settings
from rocmtest.system import counters, links
from rocmtest.system.driver_watch import DriverWatch
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.node_check import NodeCheck, Strictness
from support import write_files

GPU = Gpu(Platform.AMD, 0, bdf="0000:c1:00.0", node=2)


def test_sysfs_before_amd_smi(tmp_path, monkeypatch):
    monkeypatch.setattr(counters, "PCI_DEVICES", tmp_path)
    metrics = {"ecc": {"total_correctable_count": 3, "total_deferred_count": "N/A"}}
    metrics["pcie"] = {"width": 16, "replay_count": 4}
    script = f"#!/bin/sh\necho '[WARNING] old driver'\necho '{json.dumps({'gpu_data': [metrics]})}'"
    write_files(tmp_path, {"bin/amd-smi": script})
    settings = Settings.read({"PATH": f"{tmp_path}/bin"})
    assert counters.read_counters(GPU, settings) == {
        ("ECC", "total_correctable_count"): 3,
        ("link", "replay_count"): 4,
    }
    files = {"ras/umc_err_count": "ue: 0\nce: 2\n", "ras/aca_xgmi_wafl": "ue: 1\n"}
    write_files(tmp_path / GPU.bdf, files)
    before = counters.read_counters(GPU, settings)
    assert before == {
        ("ECC", "umc uncorrectable"): 0,
        ("ECC", "umc correctable"): 2,
        ("link", "xgmi_wafl uncorrectable"): 1,
    }
    assert [each.is_uncorrected for each in before] == [True, True, False]
    assert not list(counters.rises(before, before))
    assert "can no longer be read" in next(counters.rises(before, {}))
    assert "as after a reset" in next(counters.rises(before, dict.fromkeys(before, 0)))


def test_pcie_counters_do_not_vouch_for_nvlink(node, monkeypatch):
    monkeypatch.setattr(counters, "PCI_DEVICES", node)
    script = (node / "bin/nvidia-smi").read_text().replace("nvlink)", "nvlink) exit 3;")
    files = {"bin/nvidia-smi": script, "bin/ecc-0000:f0:00.0": "0, 0"}
    write_files(node, files | {"0000:f0:00.0/aer_dev_fatal": "TOTAL_ERR_FATAL 0"})
    gpus, no_log = (
        [Gpu(Platform.NVIDIA, 0, bdf="0000:f0:00.0")],
        DriverWatch([], [], with_past=False),
    )
    (fault,) = NodeCheck(gpus, ["0"], Settings.read(), no_log, Strictness(accepting=True)).faults
    assert "NVLink error counters of GPU 0 cannot be read" in fault


def test_kinds_of_link(tmp_path, monkeypatch):
    monkeypatch.setattr(links, "KFD_NODES", tmp_path)
    text = "type {}\nnode_to {}\nweight {}\nmax_bandwidth {}\n"
    files = {"2/io_links/0": (2, 0, 20, 64000), "2/io_links/1": (11, 3, 15, 50000)}
    files["2/p2p_links/0"] = (2, 4, 40, 0)
    write_files(tmp_path, {f"{k}/properties": text.format(*v) for k, v in files.items()})
    gpus = [Gpu(Platform.AMD, n, node=n + 2) for n in range(3)]
    assert links.kinds_of_link(gpus, Settings.read({})) == {
        frozenset("01"): "XGMI, weight 15, up to 50000 MB/s",
        frozenset("02"): "PCIe, weight 40, up to 0 MB/s",
    }
    assert links.on_fabric([gpus[0], gpus[2]], Settings.read({})) == [gpus[0]]
