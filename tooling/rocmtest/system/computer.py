"""The operating system and the CPU, from /proc and /sys. A field is None when they do not say."""

import ipaddress
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from rocmtest.system.host import first_match, read


@dataclass(frozen=True)
class Os:
    name: str | None
    version: str | None
    kernel: str
    hostname: str
    ip: str | None
    bios: str | None


@dataclass(frozen=True)
class Cpu:
    model: str
    #: Logical cores.
    cores: int
    sockets: int
    numa_nodes: int
    ram_gb: float | None
    clock_mhz: int | None
    # Each level's data caches together, as lscpu counts them.
    l1_cache_kb: int | None
    l2_cache_kb: int | None
    l3_cache_kb: int | None


def read_os(root: Path) -> Os:
    release, system = read(root / "etc/os-release"), platform.uname()
    return Os(
        name=first_match(r"""^NAME=["']?([^"'\n]+)""", release),
        version=first_match(r"""^VERSION_ID=["']?([^"'\n]+)""", release),
        kernel=system.release,
        hostname=system.node,
        ip=_address_of_default_route(root),
        bios=read(root / "sys/class/dmi/id/bios_version") or None,
    )


def _address_of_default_route(root: Path) -> str | None:
    """From the kernel's tables, so that no socket is opened."""
    routes = [line.split() for line in read(root / "proc/net/route").splitlines()[1:]]
    device = next((route[0] for route in routes if int(route[7], 16) == 0), None)
    subnets = [(int(r[1], 16), int(r[7], 16)) for r in routes if r[0] == device and int(r[7], 16)]
    own = re.findall(r"-- ([\d.]+)\s+/32 host LOCAL", read(root / "proc/net/fib_trie"))
    own = [address for address in own if not address.startswith("127.")]
    for address in own:
        number = int.from_bytes(ipaddress.ip_address(address).packed, sys.byteorder)
        if any(number & mask == network for network, mask in subnets):
            return str(address)
    # A point-to-point link, as in a Kubernetes pod, has no subnet.
    return str(own[0]) if own and device else None


def read_cpu(root: Path) -> Cpu:
    info, cpus = read(root / "proc/cpuinfo"), root / "sys/devices/system/cpu"
    ram_kb = first_match(r"^MemTotal:\s*(\d+)", read(root / "proc/meminfo"))
    top_khz = read(cpus / "cpu0/cpufreq/cpuinfo_max_freq")
    mhz = int(top_khz) // 1000 if top_khz.isdecimal() else first_match(r"^cpu MHz\s*: (\d+)", info)
    caches = _cache_sizes(cpus)
    # Arm kernels give a part number in place of a name.
    part = first_match(r"^CPU part\s*:(.+)", info)
    unnamed = " ".join(filter(None, [platform.machine(), part]))
    return Cpu(
        model=first_match(r"^model name\s*:(.+)", info) or unnamed,
        cores=len(re.findall(r"(?m)^processor\s*:", info)) or os.cpu_count() or 1,
        sockets=len(set(re.findall(r"(?m)^physical id\s*:(.+)", info))) or 1,
        numa_nodes=len(list(root.glob("sys/devices/system/node/node[0-9]*"))) or 1,
        ram_gb=round(int(ram_kb) / 2**20, 1) if ram_kb else None,
        clock_mhz=int(mhz) if mhz else None,
        l1_cache_kb=caches.get("1"),
        l2_cache_kb=caches.get("2"),
        l3_cache_kb=caches.get("3"),
    )


def _cache_sizes(cpus: Path) -> dict[str, int]:
    distinct = {
        (read(cache / "level"), read(cache / "shared_cpu_list")): read(cache / "size")
        for cache in cpus.glob("cpu[0-9]*/cache/index[0-9]*")
        if read(cache / "type") != "Instruction"
    }
    totals: dict[str, int] = {}
    for (level, _), size in distinct.items():
        totals[level] = totals.get(level, 0) + int(size.rstrip("K") or 0)
    return totals
