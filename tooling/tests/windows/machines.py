"""A made-up ROCm for Windows, and what the tests here share."""

import ctypes
import os
import shutil
from pathlib import Path

from support import is_running, windows_program

IS_WINE = hasattr(ctypes.windll.ntdll, "wine_get_version")
#: With a space, and letters of which the legacy code pages have only some.
FOLDER = "größe 測試"
_DEVICE = """\
--------------------------------------------------------------------------------
device#                           {index}
Name:                             {name}
pciBusID:                         {bus}
pciDeviceID:                      0
pciDomainID:                      0
multiProcessorCount:              48
clockRate:                        2526 Mhz
memoryClockRate:                  1250 Mhz
totalGlobalMem:                   23.98 GB
isIntegrated:                     {integrated}
arch.hasDoubles:                  1
gcnArchName:                      {arch}
peers:
non-peers:                        device#0 device#1

memInfo.total:                    23.98 GB
"""
RADEON = {"name": "AMD Radeon RX 7900 XTX", "arch": "gfx1100", "integrated": 0}


def hipinfo_of(*devices):
    return "\n" + "".join(_DEVICE.format(index=n, bus=19 + n, **d) for n, d in enumerate(devices))


def add_tool(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(windows_program("stand-in.exe"), folder / f"{name}.exe")
    (folder / f"{name}.exe.txt").write_bytes(text.encode())


def rocm_in(folder, *devices):
    """Returns its `bin`."""
    add_tool(folder / "bin", "hipInfo", hipinfo_of(*devices or (RADEON, RADEON)))
    shutil.copy(windows_program("amdhip64_7.dll"), folder / "bin")
    return folder / "bin"


def started():
    path = Path(os.environ["PIDS"])
    return list(map(int, path.read_text().split())) if path.exists() else []


def survivors():
    assert started()
    return list(filter(is_running, started()))


def add_test(name, *command, **properties):
    """The lines of a CTestTestfile.cmake."""
    words = (word.as_posix() if isinstance(word, Path) else word for word in (name, *command))
    pairs = "".join(f" {key} [==[{value}]==]" for key, value in properties.items())
    lines = f"add_test({' '.join(f'[==[{word}]==]' for word in words)})\r\n"
    return lines + (f"set_tests_properties([==[{name}]==] PROPERTIES{pairs})\r\n" if pairs else "")
