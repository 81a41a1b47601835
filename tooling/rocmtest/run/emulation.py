"""Starts the emulator for --emulate, and adapts any run that takes place on an emulator."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from rocmtest.process.own_variables import changed_variables
from rocmtest.run.context import Context
from rocmtest.run.races import FIND_RACES
from rocmtest.system.detect import detect_emulated
from rocmtest.system.emulator_launch import EmulatorError, Request, start_emulator
from rocmtest.system.host import available_memory
from rocmtest.workspace.ordinary import sanitizers_in
from rocmtest.workspace.platforms import runnable_gpus

#: This much is reserved for a test's own data, which an emulator keeps in the host's memory.
_ROOM_FOR_DATA = 512 << 20
#: Each process builds the devices anew, and an isolated test may start several at once.
_MORE_PROGRAMS_OF_A_HEAVY_TEST = 3


def prepare(context: Context) -> list[str]:
    """Starts the emulator if one is asked for, and returns the lines for the header."""
    options = context.options
    if options.emulate is not None:
        _start(context)
    emulator = context.machine.emulator
    assert emulator
    line = (
        f"emulated by {emulator}{'' if emulator.is_ours else ', which this run was started inside'}"
    )
    line += f": timeouts are {options.timeout_scale:g} times as long"
    if not emulator.is_ours:  # A Python test may load HIP itself.
        context.resources.enter_context(changed_variables(emulator.variables))
    each = emulator.bytes_per_program + _ROOM_FOR_DATA
    room = available_memory() - _MORE_PROGRAMS_OF_A_HEAVY_TEST * emulator.bytes_per_program
    if (fitting := max(1, room // each)) < options.slots:
        line += f"; {fitting} at once, not {options.slots}, since each takes {each / 2**30:.1f} GiB"
        options.slots, options.heavy_slots = fitting, 1
    return [line, *filter(None, [emulator.doubt])]


def _start(context: Context) -> None:
    request = Request.parse(context.options.emulate, context.options.here)
    folder = context.output / ".emulator"
    if not context.options.runs_tests:  # Such a run has no output folder.
        folder = Path(context.resources.enter_context(TemporaryDirectory(prefix="rocmtest-")))
    emulator = start_emulator(request, context.settings, folder)
    trees = map(context.options.path, context.options.ctest)
    if "gpu" in context.tree.sanitizers or any("gpu" in sanitizers_in(tree) for tree in trees):
        emulator = replace(emulator, variables={**emulator.variables, FIND_RACES: "1"})
    machine = detect_emulated(emulator, context.settings)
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
    context.machine = machine
