"""The operating system and the CPU on Windows, from the registry and the kernel."""

import ctypes
import os
import platform
import struct
import sys
import winreg
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rocmtest.process.windows import api
from rocmtest.system.computer import Cpu, Os

assert sys.platform == "win32"

_PROCESSOR = r"HARDWARE\DESCRIPTION\System\CentralProcessor\0"
#: MEMORYSTATUSEX, with its own size and the total physical memory.
_MEMORY = struct.Struct("I4xQ48x")
#: Each SYSTEM_LOGICAL_PROCESSOR_INFORMATION_EX starts with its kind and its size.
_HEADER = struct.Struct("II")
_NUMA_NODE, _CACHE, _PACKAGE, _ALL_KINDS = 1, 2, 3, 0xFFFF
#: CACHE_RELATIONSHIP, with its level, size and type.
_CACHE_FACTS, _INSTRUCTIONS = struct.Struct("B3xII"), 1
_MOST_BYTES = 1 << 20


def read_os() -> Os:
    system = platform.uname()
    bios = _registered(r"HARDWARE\DESCRIPTION\System\BIOS", "BIOSVersion")
    return Os("Windows", system.release, system.version, system.node, None, bios or None)


def read_cpu() -> Cpu:
    memory = ctypes.create_string_buffer(_MEMORY.pack(_MEMORY.size, 0), _MEMORY.size)
    api.GlobalMemoryStatusEx(memory)
    counts, caches = Counter[int](), Counter[int]()
    for kind, facts in _parts():
        counts[kind] += 1
        if kind == _CACHE:
            level, size, holds = _CACHE_FACTS.unpack_from(facts)
            caches[level] += 0 if holds == _INSTRUCTIONS else size >> 10
    return Cpu(
        model=(_registered(_PROCESSOR, "ProcessorNameString") or platform.machine()).strip(),
        cores=os.cpu_count() or 1,
        sockets=counts[_PACKAGE] or 1,
        numa_nodes=counts[_NUMA_NODE] or 1,
        ram_gb=round(_MEMORY.unpack(memory.raw)[1] / 2**30, 1),
        clock_mhz=_registered(_PROCESSOR, "~MHz"),
        l1_cache_kb=caches.get(1),
        l2_cache_kb=caches.get(2),
        l3_cache_kb=caches.get(3),
    )


def _parts() -> Iterator[tuple[int, bytes]]:
    """The processors' packages, caches and so on."""
    data, length = ctypes.create_string_buffer(_MOST_BYTES), ctypes.c_uint32(_MOST_BYTES)
    api.GetLogicalProcessorInformationEx(_ALL_KINDS, data, ctypes.byref(length))
    rest = data.raw[: length.value]
    while rest:
        kind, size = _HEADER.unpack_from(rest)
        yield kind, rest[_HEADER.size : size]
        rest = rest[size:]


def _registered(key: str, name: str) -> Any:
    with suppress(OSError), winreg.OpenKey(winreg.HKEY_LOCAL_MACHINE, key) as opened:
        return winreg.QueryValueEx(opened, name)[0]
    return None
