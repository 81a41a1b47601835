"""Asks an emulator, and the HIP runtime on it, which devices programs will see."""

import contextlib
import json
import os
import re
import tempfile
from dataclasses import replace
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.system import hip
from rocmtest.system.emulator import LIBRARY, PATIENCE, Emulator
from rocmtest.system.gpu import Gpu, Platform, Probe, ProbeState
from rocmtest.system.host import first_match, read
from rocmtest.system.kfd import probe_kfd
from rocmtest.system.probing import ask, in_a_child, probe_program, without_filters
from rocmtest.system.rocm import parse_version


def probe_emulator(emulator: Emulator, settings: Settings) -> tuple[Emulator, Probe]:
    """Asks in a child process, because opening the device builds a whole GPU in memory."""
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
    # The loader only warns of a library that it cannot preload, and a real GPU would answer.
    loaded = LIBRARY.encode() in Path("/proc/self/maps").read_bytes()
    with contextlib.suppress(OSError):  # the probe says why
        os.open("/dev/kfd", os.O_RDWR)  # a daemon shows its topology only while this is open
    probe = probe_kfd(Path("/"), open_driver=True)
    said = {
        "gpus": list(map(vars, probe.gpus)),
        "detail": probe.detail,
        "hip": hip.count_devices(hip_library if probe.gpus else ""),
        "bytes": int(first_match(r"^VmHWM:\s*(\d+)", read(Path("/proc/self/status"))) or 0) << 10,
        "loaded": loaded,
    }
    Path(answer).write_text(json.dumps(said))
