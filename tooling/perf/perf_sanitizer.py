"""What `--sanitize gpu` adds to the time to compile for host, and to run there."""

import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import Figure, cpu_clock, side_by_side

from rocmtest.config.settings import Settings
from rocmtest.system.gpu import Platform
from rocmtest.workspace.compilers import Wanted
from rocmtest.workspace.sources import HELPERS, ROOT
from rocmtest.workspace.toolchain import write_toolchain

SOURCE = Path(__file__).with_name("sanitizer_kernels.hip")
SUITE = ROOT / "suites/hip"
#: How often each is launched, so that a plain run takes long enough to time.
ROUNDS = {"saxpy": 60, "stencil": 30, "product": 6, "tiled_product": 4}
ROUNDS |= {"reduction": 4, "shuffles": 4, "histogram": 12}


def hipcc_in(folder: Path, *sanitizers: str) -> Path:
    wanted = Wanted((), ["c++"], sanitizers=sanitizers)
    return write_toolchain(
        folder, Platform.HOST, wanted, build_type="Release", settings=Settings.read()
    ).hipcc


def running(*command: object) -> Callable[[], object]:
    return lambda: subprocess.run(list(map(str, command)), check=True)


def ratio(what: str, actions: list[Callable[[], object]], at_most: float) -> Figure:
    plain, checked = side_by_side(*actions, repeats=3)
    detail = f"{checked:.2f} s against {plain:.2f} s"
    return Figure(f"{what}, sanitized / plain", checked / plain, at_most=at_most, detail=detail)


def measure(scratch: Path) -> Iterator[Figure]:
    start = cpu_clock()
    compilers = [hipcc_in(scratch / "plain"), hipcc_in(scratch / "checked", "gpu")]
    yield Figure("seconds to build the sanitizer, once for each build folder", cpu_clock() - start)
    for source in (SUITE / "kernels/hipSharedMemory.cpp", SUITE / "memory/hipMemcpy.cpp"):
        words = [f"-I{HELPERS}", f"-I{SUITE}", "-c", source, "-o", scratch / "object.o"]
        yield ratio(f"compiling {source.name}", [running(cc, *words) for cc in compilers], 1.5)
    programs = [cc.with_name("kernels") for cc in compilers]
    builds = [running(cc, SOURCE, "-o", cc.with_name("kernels")) for cc in compilers]
    yield ratio(f"building {SOURCE.name}", builds, 1.5)
    for kernel, rounds in ROUNDS.items():
        yield ratio(f"running {kernel}", [running(each, kernel, rounds) for each in programs], 20)
