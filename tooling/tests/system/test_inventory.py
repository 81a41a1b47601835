"""The OS, CPU, GPU and ROCm fields."""

import json
from dataclasses import replace

import pytest

from rocmtest.config.settings import Settings
from rocmtest.history.payload import machine_fields
from rocmtest.profilers.gpus import rocm_version
from rocmtest.system import tools
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.system.inventory import take_inventory
from support import rocmtest, write_files

GPU = Gpu(Platform.AMD, 0, "gfx942", bdf="0000:05:00.0", device_id="0x74a1", vram_bytes=192 << 30)
DEVICE = "sys/bus/pci/devices/0000:05:00.0"
CACHES = [("1", "Data", "32K"), ("1", "Instruction", "32K"), ("2", "Unified", "512K")]
FILES = {
    "etc/os-release": 'PRETTY_NAME="x"\nNAME="Rocky Linux"\nVERSION_ID=9.4\n',
    "proc/cpuinfo": "processor : 0\nmodel name : EPYC\nphysical id : 0\ncpu MHz : 1500.1\n"
    "processor : 1\nphysical id : 1\n",
    "proc/meminfo": "MemTotal: 1610612736 kB",
    "proc/net/route": "Iface\neth1 00000000 0100000A 3 0 0 0 00000000\n"
    "eth1 0000000A 00000000 1 0 0 0 00FFFFFF\n",
    "proc/net/fib_trie": "|-- 9.0.0.1\n /32 host LOCAL\n|-- 10.0.0.7\n /32 host LOCAL\n",
    "sys/class/dmi/id/bios_version": "2.1\n",
    "sys/devices/system/cpu/cpu0/cpufreq/cpuinfo_max_freq": "3500000",
    **{
        f"sys/devices/system/cpu/cpu{cpu}/cache/index{index}/{name}": value
        for cpu in (0, 1)
        for index, cache in enumerate(CACHES)
        for name, value in zip(
            ("level", "type", "size", "shared_cpu_list"),
            (*cache, "0-1" if index == 2 else str(cpu)),
            strict=True,
        )
    },
    f"{DEVICE}/vbios_version": "113-M3",
    f"{DEVICE}/pp_dpm_sclk": "0: 500Mhz *\n1: 2100Mhz\n",
    f"{DEVICE}/current_compute_partition": "SPX",
    f"{DEVICE}/fw_version/mec_fw_version": "0x000000b1",
    f"{DEVICE}/fw_version/uvd_fw_version": "0x00000000",
    "sys/module/amdgpu/version": "6.10.5",
    "rocm/lib/libhip.so.7": "",
    "rocm/bin/amd-smi": """#!/bin/sh
        test $1 = version && echo "AMDSMI Tool: 25.1 | ROCm version: 7.0.1 | amdgpu: 6" && exit
        echo '[{"asic": {"market_name": "MI300X", "device_id": "0x74a1", "rev_id": "0x01"}}]'
    """,
}


def report(root, gpus=(GPU,)):
    settings = Settings.read({"THEROCK_BIN_DIR": str(root / "rocm/bin"), "PATH": ""})
    return machine_fields(take_inventory(settings, gpus, root).report())


def test_the_fields_of_an_upload(tmp_path):
    fields = report(write_files(tmp_path, FILES))
    expected = {
        "os_name": "Rocky Linux 9.4",
        "system_ip": "10.0.0.7",
        "sbios": "2.1",
        "cpu_model_name": "EPYC",
        "cpu_cores": 2,
        "cpu_sockets": 2,
        "cpu_ram_size": "1.5 TB",
        "cpu_clock_speed": "3.50 GHz",
        "cpu_l1_cache": "64 KB",
        "cpu_l2_cache": "512 KB",
        "cpu_l3_cache": "Unknown",
        "ngpu": 1,
        "gpu_marketing_name": "MI300X",
        "gpu_device_id": "74a1",
        "gpu_revision_id": "01",
        "gpu_vram_size": "192 GB",
        "gpu_sys_clock": "2.10 GHz",
        "gpu_partition_mode": "SPX",
        "vbios": "113-M3",
        "host_driver": "6.10.5",
        "gpu_firmwares": [{"name": "mec", "version": "0x000000b1"}],
    }
    assert {name: fields["bm_config"][name] for name in expected} == expected
    assert fields["build_info"]["rocm_build_lib_type"] == "shared"
    assert list(fields["build_info"].values()) == [
        *["7.0.1", "TheRock", "shared", "Unknown", "Unknown", "source"]
    ]
    write_files(tmp_path, {"rocm/.info/version": "7.2.0\n", "rocm/lib/libdebug.a": ""})
    assert list(report(tmp_path)["build_info"].values())[:3] == ["7.2.0", "Debug", "both"]


@pytest.mark.parametrize(
    "files",
    [
        {"rocm/.info/version-rocm": "7.1-41\n", "rocm/.info/version": "7.1.0"},
        {"rocm/.info/version": "7.1-41\n", "rocm/share/rocm/version": "6.0"},
        {"rocm/.info/version": "unknown", "rocm/share/rocm/version": "7.1-41\n"},
    ],
)
def test_results_and_markers_get_the_same_rocm_version(tmp_path, files):
    (tmp_path / "rocm/bin").mkdir(parents=True)
    assert report(write_files(tmp_path, files))["build_info"]["rocm_version"] == "7.1-41"
    assert rocm_version(tmp_path / "rocm") == (7, 1, 0)


def test_a_machine_that_says_nothing(tmp_path):
    fields = report(
        write_files(tmp_path, {"rocm/bin/amd-smi": "#!/absent"}), [replace(GPU, bdf=None)]
    )
    assert fields["bm_config"]["cpu_cores"] >= 1
    assert fields["bm_config"]["vbios"] == fields["build_info"]["rocm_version"] == "Unknown"


def test_the_command():
    shown = json.loads(rocmtest("system", "--json").stdout)
    assert {"gpus", "probes", "sbios", "rocm_info"} <= shown.keys()
    assert f"model: {shown['system_info']['cpu']['model']}" in rocmtest("system").stdout


@pytest.mark.parametrize(
    ("parse", "sample", "expected"),
    [
        (
            tools.parse_amd_smi,
            "amd-smi/static_gpu_data_mi210.json",
            {"revision": "0x02", "driver": "6.14.0-24-generic", "mem_clock_mhz": 1600},
        ),
        (
            tools.parse_amd_smi,
            "amd-smi/static_list_rx6600.json",
            {"driver": "7.0.0-3-pve", "vbios": "020.003.000.030.000000", "partition": None},
        ),
        (tools.parse_rocminfo, "rocminfo/gfx1101_unindented.txt", {"sys_clock_mhz": 2254}),
        (tools.parse_nvidia_smi, "nvidia-smi/h100_linux.csv", {"driver": "590.48.01"}),
        (tools.parse_rocm_smi, "rocm-smi/rx6700xt_rocm430.json", {"driver": "6.3.6"}),
    ],
)
def test_details_in_real_output(corpus, parse, sample, expected):
    (gpu,) = parse((corpus / "tool-output" / sample).read_text())
    assert {name: getattr(gpu, name) for name in expected} == expected


def test_real_rocm_smi_output(corpus):
    folder = corpus / "tool-output"
    samples = json.loads((folder / "expected.json").read_text())
    for path in (name for name in samples if name.startswith("rocm-smi")):
        gpus = tools.parse_rocm_smi((folder / path).read_text())
        assert [(g.name, g.device_id, g.vram_bytes, g.arch) for g in gpus] == [
            (g["name"], g["device_id"], g["vram_bytes"], None) for g in samples[path]["gpus"]
        ]
