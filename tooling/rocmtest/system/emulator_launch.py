"""Sets up the emulator that --emulate asks for.

Its launcher is run once, to learn what it gives a program, and every test is given the same. A
launcher before each test would not do: mirage drops the test's variables and its exit signal,
and rocjitsu rewrites a file that other tests are reading.
"""

import json
import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.files import typed_path, write_if_changed
from rocmtest.system.architectures import arch_of_version
from rocmtest.system.emulator import (
    INVOCATION_FOLDER,
    PATIENCE,
    RUNTIME_FOLDER,
    Emulator,
    emulator_in,
)
from rocmtest.system.gpu import ProbeState
from rocmtest.system.probing import in_a_child, probe_program
from rocmtest.system.small_device import small_device

#: The names of mirage's own profiles.
_PROFILES = {"mi300x": "gfx942", "mi350x": "gfx950", "mi450x": "gfx1250"}
_NAME = r"(?:gfx[0-9a-f]+|mi\d+x)(?:-small)?"
_MOST_GPUS = 64
#: In the runtime folder, or the invocation's. Its first line is the path of the configuration.
_POINTER = "config_path"


class EmulatorError(RocmtestError):
    """The emulator is missing, or does not give the device that was asked for."""


@dataclass(frozen=True)
class Request:
    arch: str
    count: int
    #: The user's own configuration, which replaces the emulator's for that architecture.
    configuration: dict[str, Any] | None = None
    #: Whether to cut the emulator's own device down to a few compute units.
    is_small: bool = False

    @classmethod
    def parse(cls, text: str, here: Path) -> "Request":
        # As --expect-gpus has it, too.
        usual = re.sub(rf"(?i)^(\d{{1,9}})x({_NAME})$", r"\2:\1", text.strip())
        form = re.fullmatch(r"(?s)(.*):(\d{1,9})", usual)
        name, count = (form[1], int(form[2])) if form else (usual, None)
        if re.fullmatch(_NAME, name.lower()):
            arch, _, small = name.lower().partition("-")
            request = cls(_PROFILES.get(arch, arch), 1, is_small=bool(small))
        elif (path := typed_path(here, name)).is_file():
            request = _described_by(path)
        else:
            raise EmulatorError(
                f"--emulate is {text!r}, which is neither an architecture with an optional count, "
                "such as gfx942:2 or gfx942-small:2, nor a configuration file that exists"
            )
        request = request if count is None else replace(request, count=count)
        if not 1 <= request.count <= _MOST_GPUS:
            raise EmulatorError(f"--emulate takes from 1 to {_MOST_GPUS} GPUs, not {request.count}")
        return request


def start_emulator(request: Request, settings: Settings, folder: Path) -> Emulator:
    """`folder` becomes its runtime folder."""
    launchers = (
        shutil.which(name, path=path)
        for path in (settings.rocm.bin, settings.search_path())
        for name in ("rocjitsu", "mirage")
    )
    if not (launcher := next(filter(None, launchers), None)):
        raise EmulatorError(
            "--emulate needs AMD's GPU emulator, but neither rocjitsu nor mirage is in "
            f"{settings.rocm.bin} or on PATH; their source is in emulation/ of ROCm/rocm-systems"
        )
    emulator, configuration = _ask_launcher(Path(launcher), request, settings)
    if request.is_small:
        configuration = _cut_down(configuration)
    configuration["vm"]["gpu"]["num_gpus"] = request.count
    write_if_changed(folder / "config.json", json.dumps(configuration, indent=2))
    write_if_changed(folder / _POINTER, f"{folder / 'config.json'}\n")
    variables = {**emulator.variables, RUNTIME_FOLDER: str(folder), INVOCATION_FOLDER: str(folder)}
    return replace(emulator, name="rocjitsu", variables=variables, is_ours=True)


def _described_by(path: Path) -> Request:
    try:
        configuration = json.loads(path.read_bytes())
        gpu = configuration["vm"]["gpu"]
        arch = arch_of_version(gpu["device"]["gfx_target_version"])
        return Request(arch, int(gpu.get("num_gpus") or 1), configuration)
    except (OSError, ValueError) as error:
        raise EmulatorError(f"cannot read the emulator's configuration {path}: {error}") from error
    except (KeyError, TypeError) as error:
        raise EmulatorError(
            f"{path} describes no GPU: it needs a number at vm.gpu.device.gfx_target_version"
        ) from error


def _ask_launcher(
    launcher: Path, request: Request, settings: Settings
) -> tuple[Emulator, dict[str, Any]]:
    with TemporaryDirectory(prefix="rocmtest-") as scratch:
        given, answer = Path(scratch, "config.json"), Path(scratch, "answer.json")
        configuration = request.configuration
        if launcher.name == "rocjitsu":
            configuration = configuration or _stock_configuration(launcher, request.arch)
        if configuration:  # the launcher builds the whole device, only to check it
            quick = _cut_down(configuration) if request.is_small else configuration
            given.write_text(json.dumps(quick))
        choice = (
            ["--config", str(given)] if configuration else ["--profile", _profile(request.arch)]
        )
        mode = ["run", "--emulator", "rocjitsu"] if launcher.name == "mirage" else []
        command = [str(launcher), *mode, *choice, "--", *in_a_child(tell_what_is_set, str(answer))]
        own = {RUNTIME_FOLDER: f"{scratch}/rocjitsu", "MIRAGE_RUNTIME": f"{scratch}/mirage"}
        env = {**settings.environ, **own, "LD_PRELOAD": ""}
        env.pop(INVOCATION_FOLDER, None)  # that of a launcher around this run
        ran = probe_program(launcher.name, command, lambda _: [], env, PATIENCE)
        if ran.state is not ProbeState.OK or not answer.exists():
            raise EmulatorError(
                f"{launcher} did not run a program: {ran.detail or 'it said nothing'}"
            )
        environ, configuration = json.loads(answer.read_text())
    if not ((emulator := emulator_in(environ)) and emulator.preload):
        raise EmulatorError(f"{launcher} ran a program without librocjitsu in LD_PRELOAD")
    return emulator, configuration


def tell_what_is_set(answer: str) -> None:
    folder = os.environ.get(INVOCATION_FOLDER) or os.environ[RUNTIME_FOLDER]
    path = Path(folder, _POINTER).read_text().partition("\n")[0]
    Path(answer).write_text(json.dumps([dict(os.environ), json.loads(Path(path).read_bytes())]))


def _cut_down(configuration: dict[str, Any]) -> dict[str, Any]:
    try:
        return small_device(configuration)
    except (LookupError, TypeError, ValueError, ZeroDivisionError) as error:
        raise EmulatorError(
            f"this emulator describes its device in a way that -small does not know ({error!r}); "
            "leave that out, or give --emulate a configuration file"
        ) from error


def _profile(arch: str) -> str:
    if not (names := [name for name, own in _PROFILES.items() if own == arch]):
        raise _no_such_gpu("mirage", arch, sorted(_PROFILES.values()))
    return names[0]


def _stock_configuration(launcher: Path, arch: str) -> dict[str, Any] | None:
    by_arch: dict[str, Request] = {}
    folder = launcher.resolve().parents[1] / "share/rocjitsu/configs"
    # Those for unmodified programs have "kmd" in their names, where there is a choice.
    for path in sorted(folder.glob("gfx*.json"), key=lambda path: ("kmd" not in path.name, path)):
        try:
            stock = _described_by(path)
        except EmulatorError:
            continue  # a bare simulator's
        by_arch.setdefault(stock.arch, stock)
    if arch not in by_arch:
        raise _no_such_gpu(str(folder), arch, sorted(by_arch))
    return by_arch[arch].configuration


def _no_such_gpu(where: str, arch: str, known: list[str]) -> EmulatorError:
    choices = f"choose {', '.join(known)}, or " if known else ""
    return EmulatorError(f"{where} has no {arch}; {choices}give --emulate a configuration file")
