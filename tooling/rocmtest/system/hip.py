"""Asks the HIP runtime itself for its GPUs, since it ignores those that it does not support."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from rocmtest.config.rocm import runtime_in
from rocmtest.config.settings import Settings
from rocmtest.process.conventions import LIBRARY_PATH, WINDOWS
from rocmtest.system.gpu import Gpu, Platform, ProbeState
from rocmtest.system.probing import in_a_child, probe_program

#: The runtime may print too, so the child marks its answer.
_MARK = "rocmtest-answer "


class Answer(NamedTuple):
    #: None if the runtime could not be asked.
    devices: int | None
    detail: str = ""

    def denial(self, library: str) -> str:
        return (
            f"the HIP runtime {library} finds {self.devices or 'none'}"
            f"{self.detail and f' ({self.detail})'}; it may be too old for this GPU, "
            "so set ROCM_PATH to a newer ROCm"
        )


def runtime_library(settings: Settings) -> str:
    """The one that test programs load, or nothing if none is to be found."""
    listed = map(Path, filter(None, settings.environ.get(LIBRARY_PATH, "").split(os.pathsep)))
    folders = [*([] if settings.rocm.exclusive else listed), settings.rocm.lib]
    return str(next(filter(None, map(runtime_in, folders)), ""))


def count_devices(library: str) -> Answer:
    """This loads the runtime, so it belongs in a child."""
    import ctypes

    if not library:
        return Answer(None, "no HIP runtime was found; ROCM_PATH names one")
    try:
        ask = ctypes.CDLL(library).hipGetDeviceCount
    except (OSError, AttributeError) as error:
        return Answer(None, str(error))
    count = ctypes.c_int()
    status = ask(ctypes.byref(count))
    return Answer(0, f"error {status}") if status else Answer(count.value)


def print_count(library: str) -> None:
    print(f"\n{_MARK}{json.dumps(count_devices(library))}", flush=True)


def denial_of(gpus: Sequence[Gpu], settings: Settings) -> str:
    """Says why HIP can use none of these GPUs, if so. Emulated GPUs were checked earlier."""
    real = [gpu for gpu in gpus if gpu.platform is Platform.AMD and not gpu.emulated]
    # On Windows, the GPUs are known from HIP in the first place.
    if WINDOWS or not (real and (library := runtime_library(settings))):
        return ""
    answers: list[Answer] = []

    def read(text: str) -> list[Gpu]:
        answers.extend(Answer(*json.loads(each)) for each in re.findall(f"{_MARK}(.*)", text))
        return []

    ran = probe_program("HIP", in_a_child(print_count, library), read, settings.environ)
    if ran.state is not ProbeState.OK:
        return f"asking the HIP runtime {library} for them {ran.detail}"
    return next((each.denial(library) for each in answers if each.devices == 0), "")
