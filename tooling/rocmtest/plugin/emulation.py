"""--emulate, and what any run on an emulator does differently."""

import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from rocmtest.plugin.context import context_of, emulation_request, set_context
from rocmtest.plugin.internals import is_worker
from rocmtest.plugin.leases import SLOTS
from rocmtest.plugin.output import output_root
from rocmtest.system.detect import detect_emulated
from rocmtest.system.emulator_launch import EmulatorError, start_emulator
from rocmtest.system.host import available_memory
from rocmtest.workspace.platforms import runnable_gpus

#: For a test's own data, which on an emulator is all in the host's memory.
_ROOM_FOR_DATA = 512 << 20
#: Each process builds the devices anew, and an isolated test may start several at once.
_MORE_PROGRAMS_OF_A_HEAVY_TEST = 3
_NOTE = pytest.StashKey[str]()


def prepare(config: pytest.Config) -> None:
    if is_worker(config):
        return
    if config.option.rocmtest_emulate is not None:
        _start(config)
    if (emulator := context_of(config).machine.emulator) and not emulator.is_ours:
        os.environ.update(emulator.variables)  # for a Python test that loads HIP itself
    if emulator and SLOTS in config.stash:
        each, asked = emulator.bytes_per_program + _ROOM_FOR_DATA, config.stash[SLOTS]
        room = available_memory() - _MORE_PROGRAMS_OF_A_HEAVY_TEST * emulator.bytes_per_program
        if (fitting := max(1, room // each)) < asked:
            config.option.heavy_slots = 1
            config.stash[SLOTS], config.option.tx = fitting, config.option.tx[:fitting]
            config.stash[_NOTE] = (
                f"; {fitting} at once, not {asked}, since each takes {each / 2**30:.1f} GiB"
            )


def header(config: pytest.Config) -> list[str]:
    if not (emulator := context_of(config).machine.emulator):
        return []
    where = "" if emulator.is_ours else ", which this run was started inside"
    scale, note = config.option.timeout_scale, config.stash.get(_NOTE, "")
    lines = [f"emulated by {emulator}{where}: timeouts are {scale:g} times as long{note}"]
    return [*lines, *filter(None, [emulator.doubt])]


def _start(config: pytest.Config) -> None:
    context, request = context_of(config), emulation_request(config)
    folder = output_root(config) / ".emulator"
    if config.option.collectonly:  # which has no output folder
        scratch = TemporaryDirectory(prefix="rocmtest-")
        config.add_cleanup(scratch.cleanup)
        folder = Path(scratch.name)
    machine = detect_emulated(start_emulator(request, context.settings, folder), context.settings)
    if [gpu.arch for gpu in machine.gpus] != [request.arch] * request.count:
        overridden = any(gpu.physical_arch for gpu in machine.gpus)
        raise EmulatorError(
            f"--emulate asks for {request.count} x {request.arch}, but programs would see "
            f"{machine}{'; unset HSA_OVERRIDE_GFX_VERSION' if overridden else ''}"
        )
    if not runnable_gpus(context.tree, machine, context.settings.environ):
        raise EmulatorError(
            f"the binaries are built for {context.tree.built_for}, which an emulated "
            f"{request.arch} cannot run; build with `--platform amd --arch {request.arch}`"
        )
    set_context(config, replace(context, machine=machine))
