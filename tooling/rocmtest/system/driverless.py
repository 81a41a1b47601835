"""Spares a machine with no GPU from starting the vendors' tools at every run.

Images for CI often have those tools. Once one has said that its driver is missing, it can say
nothing else until a driver appears, the tool is replaced or the machine boots again.
"""

import contextlib
import os
import shutil
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from rocmtest.config.settings import Settings
from rocmtest.files import write_if_changed
from rocmtest.system.gpu import Gpu, Probe, ProbeState
from rocmtest.system.host import read
from rocmtest.system.probing import ToolProbe, probe_tool

#: /dev/dxg is WSL's, and the last is a Jetson's.
_SIGNS_OF_A_DRIVER = (
    *("dev/kfd", "sys/module/amdgpu", "dev/dxg"),
    *("dev/nvidiactl", "sys/module/nvidia", "dev/nvgpu"),
)
#: They decide which libraries a tool loads.
_VARIABLES = ("LD_PRELOAD", "LD_LIBRARY_PATH")


def remembering_probe(settings: Settings, root: Path) -> ToolProbe:
    """For a machine whose PCI bus shows no GPU. Where there is a driver, it remembers nothing."""
    boot = read(root / "proc/sys/kernel/random/boot_id")
    if not boot or any(os.path.exists(root / sign) for sign in _SIGNS_OF_A_DRIVER):
        return probe_tool

    def probe(
        command: Sequence[str],
        parse: Callable[[str], list[Gpu]],
        path: str,
        environ: Mapping[str, str],
    ) -> Probe:
        if not (program := shutil.which(command[0], path=path)):
            return Probe(command[0], ProbeState.ABSENT)
        status, note = os.stat(program), settings.cache_dir / "no-driver" / command[0]
        facts = [boot, program, status.st_size, status.st_ctime_ns, *map(environ.get, _VARIABLES)]
        then, _, detail = read(note).partition("\n")
        if then == ascii(facts):
            return Probe(command[0], ProbeState.NO_DRIVER, detail)
        answer = probe_tool(command, parse, path, environ)
        if answer.state is ProbeState.NO_DRIVER:
            with contextlib.suppress(OSError):  # the next run then asks again
                write_if_changed(note, f"{facts!a}\n{answer.detail}")
        return answer

    return probe
