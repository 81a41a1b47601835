"""All that a result records about its machine. Slower than `detect`, so taken only when asked."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.system import tools
from rocmtest.system.computer import Cpu, Os, read_cpu, read_os
from rocmtest.system.gpu import Gpu, Platform, completed
from rocmtest.system.host import read
from rocmtest.system.probing import ask
from rocmtest.system.rocm_build import Rocm, read_rocm
from rocmtest.system.vendors import vendor_of

UNKNOWN = "Unknown"
_ROCM_SMI = "--showid --showbus --showproductname --showvbios --showfwinfo --showdriverversion"


@dataclass(frozen=True)
class Inventory:
    os: Os
    cpu: Cpu
    gpus: tuple[Gpu, ...]
    rocm: Rocm

    def report(self) -> dict[str, Any]:
        """Returns the facts with the names and units (GB, MHz and KB) of TheRock's result file."""
        system, cpu, rocm = self.os, self.cpu, self.rocm
        build = {f"rocm_{name}": value or UNKNOWN for name, value in asdict(rocm).items()}
        theirs = {"rocm_install_type": "install_type", "rocm_lib_type": "rocm_build_lib_type"}
        build = {theirs.get(name, name): value for name, value in build.items()}
        del build["rocm_folder"], build["rocm_chosen_because"]
        return {
            "system_info": {
                "os": system.name or UNKNOWN,
                "os_version": system.version or UNKNOWN,
                "kernel": system.kernel,
                "hostname": system.hostname,
                "system_ip": system.ip or UNKNOWN,
                "cpu": {
                    "model": cpu.model,
                    "cores": cpu.cores,
                    "sockets": cpu.sockets,
                    "ram_size": cpu.ram_gb or 0,
                    "numa_nodes": cpu.numa_nodes,
                    "clock_speed": cpu.clock_mhz or 0,
                    "l1_cache": cpu.l1_cache_kb or 0,
                    "l2_cache": cpu.l2_cache_kb or 0,
                    "l3_cache": cpu.l3_cache_kb or 0,
                },
                "gpu": {
                    "count": len(self.gpus),
                    **_gpu_report(self.gpus[0] if self.gpus else Gpu(Platform.HOST, 0)),
                    "no_of_nodes": len(self.gpus),
                    "devices": [_gpu_report(gpu) for gpu in self.gpus],
                },
            },
            "sbios": system.bios or UNKNOWN,
            "rocm_info": build,
        }


def _gpu_report(gpu: Gpu) -> dict[str, Any]:
    return {
        "name": gpu.arch or gpu.name or UNKNOWN,
        "marketing_name": gpu.name or UNKNOWN,
        "device_id": (gpu.device_id or UNKNOWN).removeprefix("0x"),
        "revision_id": (gpu.revision or UNKNOWN).removeprefix("0x"),
        "vram_size": round((gpu.vram_bytes or 0) / 2**30, 1),
        "sys_clock": gpu.sys_clock_mhz or 0,
        "mem_clock": gpu.mem_clock_mhz or 0,
        "vbios": gpu.vbios or UNKNOWN,
        "partition_mode": gpu.partition or UNKNOWN,
        "xgmi_type": gpu.xgmi or UNKNOWN,
        "host_driver": gpu.driver or UNKNOWN,
        "firmwares": [{"name": name, "version": version} for name, version in gpu.firmware or ()],
    }


def take_inventory(settings: Settings, gpus: Sequence[Gpu], root: Path = Path("/")) -> Inventory:
    """`gpus` are those that `detect` found, and come back with their details filled in."""
    described = [completed(gpu, [_from_sysfs(gpu, root)]) for gpu in gpus]
    for command, parse in [
        ("amd-smi static --json", tools.parse_amd_smi),
        (f"rocm-smi {_ROCM_SMI} --json", tools.parse_rocm_smi),
    ]:
        real = [gpu for gpu in described if gpu.platform is Platform.AMD and not gpu.emulated]
        if not all(gpu.name and gpu.firmware for gpu in real):
            try:
                listed = parse(ask(settings, *command.split()))
            except ValueError:
                continue
            described = [completed(gpu, listed) for gpu in described]
    if sys.platform == "win32":
        from rocmtest.system import windows

        system, cpu = windows.read_os(), windows.read_cpu()
    else:
        system, cpu = read_os(root), read_cpu(root)
    return Inventory(system, cpu, tuple(described), read_rocm(settings))


def _from_sysfs(gpu: Gpu, root: Path) -> Gpu:
    device = root / f"sys/bus/pci/devices/{gpu.bdf}"
    if gpu.emulated or not device.is_dir():
        return gpu
    modes = (read(device / f"current_{kind}_partition") for kind in ("compute", "memory"))
    firmware = {f.name.removesuffix("_fw_version"): read(f) for f in device.glob("fw_version/*")}
    module = vendor_of(gpu.platform).kernel_module
    return Gpu(
        gpu.platform,
        gpu.index,
        bdf=gpu.bdf,
        name=read(device / "product_name") or None,
        revision=read(device / "revision") or None,
        sys_clock_mhz=tools.fastest_mhz(read(device / "pp_dpm_sclk")),
        mem_clock_mhz=tools.fastest_mhz(read(device / "pp_dpm_mclk")),
        vbios=read(device / "vbios_version") or None,
        partition="/".join(filter(None, modes)) or None,
        xgmi="XGMI" if (device / "xgmi_hive_info").exists() else "PCIe",
        driver=read(root / f"sys/module/{module}/version") or None,
        # A block that this GPU lacks has version zero.
        firmware=tuple(sorted(f for f in firmware.items() if f[1].strip("0x"))) or None,
    )
