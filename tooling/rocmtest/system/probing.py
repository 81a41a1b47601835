"""Runs a program that answers a question about the machine, and says how that went."""

import re
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import rocmtest
from rocmtest import process
from rocmtest.config.settings import Settings
from rocmtest.process.leak_checker import without_leak_checker
from rocmtest.system.gpu import Gpu, Probe, ProbeState

#: A function that is called like `probe_tool`.
ToolProbe = Callable[[Sequence[str], Callable[[str], list[Gpu]], str, Mapping[str, str]], Probe]

PROBE_SECONDS = 30.0
_NO_DRIVER = (
    r"(?i)ROCk module is NOT loaded|driver not (?:loaded|initialized)"
    r"|couldn't communicate with the NVIDIA driver|No devices were found"
    r"|no ROCm-capable device|hipErrorNoDevice"
)
_FILTER = re.compile(r".*_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL")
#: With it, a tool would not say what the chip really is.
_OVERRIDE = "HSA_OVERRIDE_GFX_VERSION"


def probe_tool(
    command: Sequence[str], parse: Callable[[str], list[Gpu]], path: str, environ: Mapping[str, str]
) -> Probe:
    name = command[0]
    if not (program := shutil.which(name, path=path)):
        return Probe(name, ProbeState.ABSENT)
    env = {k: v for k, v in without_filters(environ).items() if not k.startswith(_OVERRIDE)}
    return probe_program(name, [program, *command[1:]], parse, env)


def without_filters(environ: Mapping[str, str]) -> dict[str, str]:
    """Removes the *_VISIBLE_DEVICES variables, since we want every device and filter them later."""
    return {name: value for name, value in environ.items() if not _FILTER.fullmatch(name)}


def probe_program(
    name: str,
    command: Sequence[str],
    parse: Callable[[str], list[Gpu]],
    env: Mapping[str, str],
    patience: float = 1.0,
) -> Probe:
    """`patience` multiplies the time that it may take."""
    env = without_leak_checker(env)
    try:
        finished, text = process.capture(command, timeout=PROBE_SECONDS * patience, env=env)
    except process.CannotStart as error:
        return Probe(name, ProbeState.FAILED, str(error))
    said = " ".join(text.split())[-300:]
    state = ProbeState.NO_DRIVER if re.search(_NO_DRIVER, text) else ProbeState.FAILED
    if not finished.ok:
        state = ProbeState.HUNG if finished.timed_out else state
        return Probe(name, state, f"{finished.ending}{said and f': {said}'}")
    try:
        return Probe(name, ProbeState.OK, gpus=tuple(parse(text)))
    except ValueError as error:
        return Probe(name, state, f"its output was not understood ({error}): {said}")


def ask(settings: Settings, name: str, *arguments: str, path: str | None = None) -> str:
    """What a tool, by default one of ROCm's, prints. Nothing if it is missing or fails."""
    if not (program := shutil.which(name, path=path or settings.rocm_search_path)):
        return ""
    try:
        finished, text = process.capture(
            [program, *arguments], timeout=PROBE_SECONDS, env=without_leak_checker(settings.environ)
        )
    except process.CannotStart:
        return ""
    return text if finished.ok else ""


def in_a_child(function: Callable[..., None], *arguments: str) -> list[str]:
    """The command that calls one of our functions, for what must not be loaded into the runner."""
    code = (
        f"import sys; sys.path.append(sys.argv[1]); from {function.__module__} import "
        f"{function.__name__} as main; main(*sys.argv[2:])"
    )
    home = str(Path(rocmtest.__file__).parents[1])
    return [sys.executable, "-I", "-S", "-B", "-c", code, home, *arguments]
