"""Chooses the benchmarks of BASE and HEAD, leases a device for them, and measures each."""

import functools
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import sleep

from rocmtest.bench.ab.sides import Entry, Side
from rocmtest.bench.ab.turns import Measure, Row, Runner, Scores, measure_in_turns
from rocmtest.bench.case import Case
from rocmtest.bench.output import ExecutionError
from rocmtest.bench.sampler import Sampler
from rocmtest.config.settings import Settings
from rocmtest.engine.devices import Device, confining_variables, pool_devices
from rocmtest.engine.locks import Locks
from rocmtest.engine.pool import Pool
from rocmtest.engine.runtime import runtime_for
from rocmtest.engine.sandbox import Sandbox
from rocmtest.errors import RocmtestError
from rocmtest.model import Needs, Outcome
from rocmtest.system.detect import Machine, detect
from rocmtest.system.gpu import Gpu, Platform
from rocmtest.workspace.platforms import refuse_broken_gpu, runnable_gpus

_POLL_SECONDS = 0.1
_ONE_PROGRAM = "both sides would run the very same program"
Pair = tuple[Entry | None, Entry | None]


@dataclass
class Report:
    base: Path
    head: Path
    #: The numbers of the GPUs that were held. A benchmark for one GPU has the first.
    devices: list[str] = field(default_factory=list)
    rows: list[Row] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


class BuildComparison:
    def __init__(
        self, base: Side, head: Side, settings: Settings, declared: str | None, need_gpu: bool
    ) -> None:
        """`declared` is the value of --gpu-pool."""
        self._base, self._head, self._settings = base, head, settings
        self._machine = detect(settings)
        self._gpus = _usable_gpus((base, head), self._machine, spare_too=bool(declared))
        if need_gpu and not self._gpus:
            raise RocmtestError(
                f"--require gpu: no GPU would be used; this machine has {self._machine}"
            )
        self._devices = pool_devices(self._gpus, declared)
        self.report = Report(base.folder, head.folder)
        self.report.remarks += dict.fromkeys((*base.config.remarks, *head.config.remarks))
        if base.tree.sanitizers or head.tree.sanitizers:
            self.report.remarks.append("BASE or HEAD is built with sanitizers, which slow it down")

    def run(self, wanted: Callable[[str], bool], folder: Path, say: Callable[[str], None]) -> None:
        """Measures the benchmarks and fills in the report. Their output goes into `folder`."""
        pairs = {}
        for name, (old, new) in self._pairs(wanted).items():
            present = [entry for entry in (new, old) if entry]
            if all(entry.missing for entry in present):
                self.report.rows.append(Row(name, Outcome.SKIPPED, present[0].missing))
            else:
                pairs[name] = (old, new)
        sizes = (entry.case.gpus for pair in pairs.values() for entry in pair if entry)
        count = min(max(sizes, default=0), len(self._devices))
        with _exclusive_lease(count, self._devices, self._settings, say) as devices:
            self.report.devices = [device.label for device in devices]
            for number, (name, pair) in enumerate(pairs.items(), 1):
                say(f"[{number}/{len(pairs)}] {name}")
                place = Path(re.sub(r"[^\w.+=-]", "_", name)[:200])
                self.report.rows += self._compare(name, pair, devices, folder / place)

    def _pairs(self, wanted: Callable[[str], bool]) -> dict[str, Pair]:
        sides = (self._base, self._head)
        old, new = listed = [side.entries(self._gpus, len(self._devices)) for side in sides]
        own = [[name for name, entry in entries.items() if entry.is_own] for entries in listed]
        for side, entries, names in zip(sides, listed, own, strict=True):
            if all(entries[name].missing for name in names) and (side.is_rocm or not any(own)):
                raise RocmtestError(
                    f"{side.folder} has no benchmark; name a folder with a config.yml that has "
                    "Benchmarks, a build tree, or the `bin` of a ROCm that has benchmark tools"
                )
        names = list(dict.fromkeys(own[0] + own[1]))
        if not (chosen := list(filter(wanted, names))):
            raise RocmtestError(
                f"-k matches none of the {len(names)} benchmarks, such as {names[0]}"
            )
        return {name: (old.get(name), new.get(name)) for name in chosen}

    def _compare(self, name: str, pair: Pair, devices: Sequence[Device], place: Path) -> list[Row]:
        old, new = pair
        if not new:
            return [Row(name, Outcome.FAILED, "HEAD does not have it")]
        if (count := max(e.case.gpus for e in pair if e)) > max(len(devices), 1):
            return [Row(name, Outcome.UNKNOWN, f"it needs {count} GPUs")]
        if old and old.case.arguments != new.case.arguments:
            self.report.remarks.append(f"{name} does not have the same command on both sides")
        # A pull request must not be able to widen its own gate.
        threshold = (old or new).case.threshold or self._base.config.rule.threshold
        base = old and Runner(
            self._measure(self._base, old, devices, place / "base"), old.case.bounds
        )
        head = Runner(self._measure(self._head, new, devices, place / "head"), new.case.bounds)
        if old and self._is_one_program(old.case, new.case):
            # Its pass would say nothing about HEAD. It must still run, and keep to its bounds.
            rows = measure_in_turns(new.case.name, None, head, threshold)
            rows = [replace(row, reason=_ONE_PROGRAM) if row.is_unpaired else row for row in rows]
        else:
            rows = measure_in_turns(new.case.name, base, head, threshold)
        return [replace(row, name=f"{name.partition('/')[0]}/{row.name}") for row in rows]

    def _is_one_program(self, old: Case, new: Case) -> bool:
        """Whether both sides run one program.

        Naming one folder twice is allowed, to see the noise.
        """
        base, head = self._base, self._head
        has_one_rocm = base.settings.rocm_path == head.settings.rocm_path
        return base.folder != head.folder and has_one_rocm and _start_of(old) == _start_of(new)

    def _measure(self, side: Side, entry: Entry, devices: Sequence[Device], place: Path) -> Measure:
        case = entry.case
        # One checkout is often built twice, which leaves the first build behind its sources.
        if side is self._base and case.fault and Path(case.command[0]).is_file():
            remark = "BASE is measured as it was built, before its sources changed"
            self.report.remarks += [] if remark in self.report.remarks else [remark]
        elif fault := entry.missing or case.fault:
            return functools.partial(_refuse, fault)
        place.parent.mkdir(parents=True, exist_ok=True)
        sandbox = Sandbox(
            str(place),
            side.settings.environ,
            timeout=case.timeout,
            runtime=runtime_for(side.settings, side.tree, self._machine),
        )
        sandbox.variables |= self._confined_to(devices[: case.gpus])
        return functools.partial(Sampler(sandbox.folder, sandbox.run).sample, case)

    def _confined_to(self, devices: Sequence[Device]) -> Mapping[str, str]:
        platform = self._gpus[0].platform if self._gpus else self._machine.platform
        return confining_variables(platform, devices) if devices else {}


def _start_of(case: Case) -> object:
    return case.command, case.env, case.cwd


def _refuse(cause: str, _names: Collection[str]) -> Scores:
    raise ExecutionError(cause)


def _usable_gpus(sides: Sequence[Side], machine: Machine, *, spare_too: bool) -> tuple[Gpu, ...]:
    """Returns the GPUs that both sides have code for."""
    built = [side for side in sides if side.is_built]
    if len({side.tree.platform for side in built}) > 1:
        both = " and ".join(f"{side.folder} for {side.tree.platform}" for side in built)
        raise RocmtestError(f"BASE and HEAD are built for different platforms: {both}")
    if built and built[0].tree.platform is Platform.HOST:
        return ()
    if machine.emulator:
        raise RocmtestError("the GPU is emulated, so its speed means nothing")
    refuse_broken_gpu(machine)
    gpus = machine.gpus_of(built[0].tree.platform if built else machine.platform)
    for side in built:
        runnable = runnable_gpus(side.tree, machine, side.settings.environ, spare_too=spare_too)
        gpus = tuple(gpu for gpu in gpus if gpu in runnable)
        if not gpus:
            raise RocmtestError(
                f"{side.folder} is built for {side.tree.built_for}, and this machine has {machine}"
            )
    return tuple(gpu for gpu in gpus if spare_too or built or not gpu.spare)


@contextmanager
def _exclusive_lease(
    count: int, devices: Sequence[Device], settings: Settings, say: Callable[[str], None]
) -> Iterator[Sequence[Device]]:
    """Leases the whole machine, so that other runs wait as they do for any benchmark."""
    with closing(Locks(settings.lock_dir)) as locks:
        pool = Pool(devices, locks, slots=1, tests_per_gpu=1, heavy_slots=1)
        needs = Needs(count, exclusive=True)
        if not (lease := pool.acquire(needs)):
            say("Waiting for the tests of another run to end")
        while not lease:
            sleep(_POLL_SECONDS)
            lease = pool.acquire(needs)
        yield lease.devices
