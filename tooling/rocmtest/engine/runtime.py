"""What every program of a run needs in order to find the chosen ROCm and an emulated GPU."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from rocmtest.config.rocm import has_runtime
from rocmtest.config.settings import Settings
from rocmtest.engine.devices import confining_variables, pool_devices
from rocmtest.process.conventions import LIBRARY_PATH, WINDOWS, put_libraries_first
from rocmtest.system.detect import Machine
from rocmtest.system.gpu import Platform
from rocmtest.workspace.tree import Tree


@dataclass(frozen=True)
class Runtime:
    #: A lease's variables and the test's own go on top of these.
    variables: Mapping[str, str] = field(default_factory=dict)
    #: Search lists that keep these entries first or last, whatever a test sets them to.
    first: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    last: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def search_lists(self, env: Mapping[str, str]) -> dict[str, str]:
        lists = {}
        for name in self.first.keys() | self.last.keys():
            own = filter(None, env.get(name, "").split(os.pathsep))
            entries = (*self.first.get(name, ()), *own, *self.last.get(name, ()))
            lists[name] = os.pathsep.join(dict.fromkeys(entries))
        return lists


def runtime_for(settings: Settings, tree: Tree, machine: Machine) -> Runtime:
    variables: dict[str, str] = {}
    first: dict[str, tuple[str, ...]] = {}
    last: dict[str, tuple[str, ...]] = {}
    if emulator := machine.emulator:
        variables |= emulator.variables
        if emulator.preload:
            first["LD_PRELOAD"] = emulator.preload
        if emulator.is_ours:  # the user's filters are about real GPUs
            every = confining_variables(Platform.AMD, pool_devices(machine.gpus, None))
            variables |= {name: value for name, value in every.items() if name in settings.environ}
    if WINDOWS:  # where a program cannot name the folders of its libraries
        rocm = settings.rocm
        if rocm.exclusive or has_runtime(rocm.bin):
            (first if rocm.exclusive else last)[LIBRARY_PATH] = (str(rocm.bin),)
    elif tree.platform is Platform.AMD and tree.manifest.is_file():
        # Our programs look by themselves in the ROCm that they were built with.
        rocm = settings.rocm
        elsewhere = str(rocm.root) != tree.rocm and not rocm.is_system
        overruled = rocm.exclusive and "LD_LIBRARY_PATH" in settings.environ
        if (elsewhere or overruled) and has_runtime(rocm.lib):
            (first if rocm.exclusive else last)["LD_LIBRARY_PATH"] = (str(rocm.lib),)
    return Runtime(variables, first, last)


def overrule_the_drivers_runtime(settings: Settings) -> None:
    """Windows's driver puts a HIP runtime into System32, which must not stand in for TheRock's."""
    if WINDOWS and settings.rocm.exclusive and has_runtime(_system32(settings)):
        put_libraries_first(settings.rocm.bin)


def _system32(settings: Settings) -> Path:
    return Path(settings.environ["SYSTEMROOT"], "System32")


def other_hip_runtime(settings: Settings, runtime: Runtime) -> Path | None:
    """Returns the folder of a HIP runtime that the library path puts before the chosen one."""
    listed = {**settings.environ, **runtime.search_lists(settings.environ)}.get(LIBRARY_PATH)
    folders = list(map(Path, re.findall(rf"[^{os.pathsep};]+", listed or "")))
    if WINDOWS and not settings.rocm.exclusive:
        folders.insert(0, _system32(settings))
    found = next(filter(has_runtime, folders), None)
    return found if found and found.resolve() != settings.rocm.lib.resolve() else None
