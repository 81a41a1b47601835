"""Recognises AMD's GPU emulator, which stands in for the kernel driver, and sees its devices."""

import contextlib
import json
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.process.conventions import require_linux
from rocmtest.system import hip
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState
from rocmtest.system.kfd import probe_kfd
from rocmtest.system.probing import ask, in_a_child, probe_program, without_filters
from rocmtest.system.rocm import parse_version

RUNTIME_FOLDER = "ROCJITSU_RUNTIME_DIR"
#: Since July 2026, the launcher keeps the files of each launch in a folder of its own.
INVOCATION_FOLDER = "ROCJITSU_INVOCATION_DIR"
#: How many times longer than on hardware a probe may take.
PATIENCE = 10
#: The emulator runs the prologue that loads a kernel's arguments, which firmware skips, and so
#: HIP's copies and fills trap. With this, HIP builds them without that prologue.
_WORKAROUNDS = {"DEBUG_CLR_BLIT_KERNARG_OPT": "0"}
_LIBRARY = "librocjitsu"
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
    preload = tuple(path for path in preloaded if os.path.basename(path).startswith(_LIBRARY))
    if not (preload or environ.get("TEST_EMULATOR")):
        return None
    require_linux("the emulator")
    variables = {name: value for name, value in environ.items() if _ITS_VARIABLES.fullmatch(name)}
    variables |= {name: environ.get(name, value) for name, value in _WORKAROUNDS.items()}
    return Emulator(environ.get("TEST_EMULATOR") or "rocjitsu", preload, variables)


def probe_emulator(emulator: Emulator, settings: Settings) -> tuple[Emulator, Probe]:
    """In a child, because opening the device builds a whole GPU in memory."""
    env = {**without_filters(settings.environ), **emulator.variables}
    env["LD_PRELOAD"], library = ":".join(emulator.preload), hip.runtime_library(settings)
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as folder:
        answer = Path(folder, "answer.json")
        command = in_a_child(describe, str(answer), library)
        ran = probe_program(emulator.name, command, lambda _: [], env, PATIENCE)
        if ran.state is not ProbeState.OK:
            return emulator, ran
        said = json.loads(answer.read_text())
    gpus = tuple(Gpu(**gpu | {"platform": Platform.AMD, "emulated": True}) for gpu in said["gpus"])
    found = hip.Answer(*said["hip"])
    if emulator.preload and not said["loaded"]:
        fault = f"cannot load {env['LD_PRELOAD']}"
    elif not gpus:
        fault = said["detail"] or "it shows no GPU"
    elif found.devices not in (None, len(gpus)):
        fault = f"it shows {len(gpus)} x {gpus[0].arch}, but {found.denial(library)}"
    else:
        doubt = f"HIP was not asked whether it finds these GPUs: {found.detail}"
        emulator = replace(
            emulator,
            bytes_per_program=said["bytes"],
            version=_version_of(emulator, settings),
            doubt=doubt if found.devices is None else "",
        )
        return emulator, replace(ran, gpus=gpus)
    return emulator, replace(ran, state=ProbeState.FAILED, detail=fault)


def _version_of(emulator: Emulator, settings: Settings) -> tuple[int, ...]:
    """Only the launcher tells it, so we ask the one that was installed with the library."""
    homes = (Path(library).resolve().parent for library in emulator.preload)
    folders = [str(home / place) for home in homes for place in ("../bin", "tools/rocjitsu")]
    said = folders and ask(settings, "rocjitsu", "--version", path=os.pathsep.join(folders))
    found = re.search(r"(?m)^rocjitsu (\S+)", said or "")
    return (found and parse_version(found[1])) or ()


def describe(answer: str, hip_library: str) -> None:
    import resource  # which Windows lacks

    # The loader only warns of a library that it cannot preload, and a real GPU would answer.
    loaded = _LIBRARY.encode() in Path("/proc/self/maps").read_bytes()
    with contextlib.suppress(OSError):  # the probe says why
        os.open("/dev/kfd", os.O_RDWR)  # a daemon shows its topology only while this is open
    probe = probe_kfd(Path("/"), open_driver=True)
    said = {
        "gpus": list(map(vars, probe.gpus)),
        "detail": probe.detail,
        "hip": hip.count_devices(hip_library if probe.gpus else ""),
        "bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10,
        "loaded": loaded,
    }
    Path(answer).write_text(json.dumps(said))
