"""Recognises AMD's GPU emulator, which stands in for the kernel driver."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass

from rocmtest.process.conventions import require_linux

RUNTIME_FOLDER = "ROCJITSU_RUNTIME_DIR"
#: Since July 2026, the launcher keeps the files of each launch in a folder of its own.
INVOCATION_FOLDER = "ROCJITSU_INVOCATION_DIR"
#: How many times longer than on hardware a probe may take.
PATIENCE = 10
#: The emulator runs the prologue that loads a kernel's arguments, which firmware skips, and so
#: HIP's copies and fills trap. With this, HIP builds them without that prologue.
_WORKAROUNDS = {"DEBUG_CLR_BLIT_KERNARG_OPT": "0"}
LIBRARY = "librocjitsu"
#: What its launchers set, besides LD_PRELOAD. XDG_RUNTIME_DIR holds the default runtime folder.
_ITS_VARIABLES = re.compile(
    r"ROCJITSU_.*|RJ_.*|XDG_RUNTIME_DIR|HSA_ENABLE_SDMA|ROCPROFILER_REGISTER_ENABLED"
)


@dataclass(frozen=True)
class Emulator:
    name: str
    #: Its libraries, which every program must load first.
    preload: tuple[str, ...]
    #: What else a program needs in order to see the device.
    variables: Mapping[str, str]
    #: False for one that the run was started inside, whose devices may be shared.
    is_ours: bool = False
    #: The memory that a program takes by opening the device.
    bytes_per_program: int = 0
    #: Empty if it is not known.
    version: tuple[int, ...] = ()
    #: Why HIP could not be asked whether it finds the devices.
    doubt: str = ""

    def __str__(self) -> str:
        return f"{self.name} {'.'.join(map(str, self.version)) or 'of unknown version'}"


def emulator_in(environ: Mapping[str, str]) -> Emulator | None:
    """The one that a program with these variables runs on. TheRock's CI sets TEST_EMULATOR."""
    preloaded = re.split(r"[: ]", environ.get("LD_PRELOAD", ""))
    preload = tuple(path for path in preloaded if os.path.basename(path).startswith(LIBRARY))
    if not (preload or environ.get("TEST_EMULATOR")):
        return None
    require_linux("the emulator")
    variables = {name: value for name, value in environ.items() if _ITS_VARIABLES.fullmatch(name)}
    variables |= {name: environ.get(name, value) for name, value in _WORKAROUNDS.items()}
    return Emulator(environ.get("TEST_EMULATOR") or "rocjitsu", preload, variables)
