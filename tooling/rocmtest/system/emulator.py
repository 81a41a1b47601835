"""Recognises AMD's GPU emulator, which stands in for the kernel driver, and sees its devices."""

import json
import os
import re
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from rocmtest.process.conventions import require_linux
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState
from rocmtest.system.kfd import probe_kfd
from rocmtest.system.probing import in_a_child, probe_program

RUNTIME_FOLDER = "ROCJITSU_RUNTIME_DIR"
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


def emulator_in(environ: Mapping[str, str]) -> Emulator | None:
    """The one that a program with these variables runs on. TheRock's CI sets TEST_EMULATOR."""
    preloaded = re.split(r"[: ]", environ.get("LD_PRELOAD", ""))
    preload = tuple(path for path in preloaded if os.path.basename(path).startswith(_LIBRARY))
    if not (preload or environ.get("TEST_EMULATOR")):
        return None
    require_linux("the emulator")
    variables = {name: value for name, value in environ.items() if _ITS_VARIABLES.fullmatch(name)}
    return Emulator(environ.get("TEST_EMULATOR") or "rocjitsu", preload, variables)


def probe_emulator(emulator: Emulator, environ: Mapping[str, str]) -> tuple[Emulator, Probe]:
    """In a child, because opening the device builds a whole GPU in memory."""
    env = {**environ, **emulator.variables, "LD_PRELOAD": ":".join(emulator.preload)}
    with tempfile.TemporaryDirectory(prefix="rocmtest-") as folder:
        answer = Path(folder, "answer.json")
        ran = probe_program(emulator.name, in_a_child(describe, str(answer)), lambda _: [], env)
        if ran.state is not ProbeState.OK:
            return emulator, ran
        said = json.loads(answer.read_text())
    if emulator.preload and not said["loaded"]:
        return emulator, replace(
            ran, state=ProbeState.FAILED, detail=f"cannot load {env['LD_PRELOAD']}"
        )
    gpus = tuple(Gpu(**gpu | {"platform": Platform.AMD, "emulated": True}) for gpu in said["gpus"])
    if not gpus:
        ran = replace(ran, state=ProbeState.FAILED, detail=said["detail"] or "it shows no GPU")
    return replace(emulator, bytes_per_program=said["bytes"]), replace(ran, gpus=gpus)


def describe(answer: str) -> None:
    import resource  # which Windows lacks

    probe = probe_kfd(Path("/"), open_driver=True)
    said = {
        "gpus": list(map(vars, probe.gpus)),
        "detail": probe.detail,
        "bytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10,
        # The loader only warns of a library that it cannot preload, and a real GPU would answer.
        "loaded": _LIBRARY.encode() in Path("/proc/self/maps").read_bytes(),
    }
    Path(answer).write_text(json.dumps(said))
