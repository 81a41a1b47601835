"""The benchmark verdict: seeded simulations beside TheRock's rule, then a real slowdown."""

import json
import random
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from measure import Figure, own_environment
from noisy import NoisyMachine

from rocmtest.bench.watch import Watch
from rocmtest.history.baseline import GoodRun, baseline_of
from rocmtest.history.records import percent_better
from rocmtest.history.verdict import Rule
from rocmtest.model import Outcome
from rocmtest.system.gpu import Platform
from rocmtest.workspace import sources
from rocmtest.workspace.tree import Tree

CASES = 4000
HISTORY = 20


@dataclass
class Case:
    machine: NoisyMachine
    good: list[GoodRun]

    def night(self, slowdown: float = 0.0, *, watched: bool = True) -> tuple[Outcome, int]:
        """One run as the product makes it: the verdict, and how many measurements it took."""
        flag, count = self.machine.flag, 0
        watch = Watch(flag, baseline_of(self.good, flag), Rule())
        self.machine.wait()
        while not (verdict := watch.verdict(in_haste=not watched)):
            watch.add(self.machine.sample(slowdown))
            count += 1
        if verdict.outcome is not Outcome.FAILED:
            score, judged = statistics.median(watch.samples), verdict.outcome is Outcome.PASSED
            self.good.append(GoodRun(score, watch.samples, judged=judged))
        return verdict.outcome, count

    def original_fails(self, slowdown: float) -> bool:
        """One sample against the last run's, at a fixed 5%."""
        self.machine.wait()
        last = self.machine.sample()
        self.machine.wait()
        return percent_better(self.machine.sample(slowdown), last, self.machine.flag) < -5


def cases(
    seed: int, count: int, nights: int, *, spells: bool = False, watched: bool = True
) -> list[Case]:
    """Benchmarks with 3% noise, of whose measurements 2% are 30% slow."""
    chance = random.Random(seed)
    made = [Case(NoisyMachine(chance, "HL"[n % 2], 0.03, 0.02, spells), []) for n in range(count)]
    for case in made:
        for _ in range(nights):
            case.night(watched=watched)
    return made


def percent(among: list[Case], holds: Callable[[Case], bool]) -> float:
    return 100 * statistics.fmean(map(holds, among))


def tried(case: Case, slowdown: float, *, watched: bool = True) -> tuple[Outcome, int]:
    return Case(case.machine, list(case.good)).night(slowdown, watched=watched)


def drift_caught(case: Case) -> bool:
    """By the ninth night of losing 1% a night."""
    return any(case.night(night / 100)[0] is Outcome.FAILED for night in range(1, 10))


def simulate() -> Iterator[Figure]:
    known = cases(7, CASES, HISTORY)
    healthy = [tried(case, 0) for case in known for _ in range(5)]
    outcomes = [outcome for outcome, _ in healthy]
    yield Figure(
        "false alarms, %",
        100 * outcomes.count(Outcome.FAILED) / len(healthy),
        at_most=0.5,
        detail=f"TheRock's rule: {percent(known, lambda case: case.original_fails(0)):.1f}",
    )
    yield Figure("healthy but UNKNOWN, %", 100 * outcomes.count(Outcome.UNKNOWN) / len(healthy))
    yield Figure(
        "10% slowdowns caught, %",
        percent(known, lambda case: tried(case, 0.1)[0] is Outcome.FAILED),
        at_least=95,
        detail=f"TheRock's rule: {percent(known, lambda case: case.original_fails(0.1)):.1f}",
    )
    yield Figure(
        "measurements per healthy case", statistics.fmean(n for _, n in healthy), at_most=2
    )
    yield Figure(
        "drifts of 1% a night caught before 10%, %", percent(known, drift_caught), at_least=95
    )
    for nights in (1, 5, 200):
        others = cases(nights, CASES // 10 if nights > HISTORY else CASES, nights)
        alarms = percent(others * 5, lambda case: tried(case, 0)[0] is Outcome.FAILED)
        caught = percent(others, lambda case: tried(case, 0.1)[0] is Outcome.FAILED)
        yield Figure(
            f"false alarms with a history of {nights}, %",
            alarms,
            detail=f"10% slowdowns caught: {caught:.1f}%",
        )


def simulate_lasting() -> Iterator[Figure]:
    """One healthy night, and then ten that are all slower."""
    for slowdown, target in ((0.2, {"at_most": 0.1}), (0.1, {})):
        nights = [[case.night(slowdown)[0] for _ in range(10)] for case in cases(11, CASES // 4, 1)]
        first, by_third = (
            100 * statistics.fmean(Outcome.FAILED in each[:count] for each in nights)
            for count in (1, 3)
        )
        yield Figure(
            f"lasting {slowdown:.0%} slowdowns after one run that pass in the end, %",
            100 * statistics.fmean(each[-1] is Outcome.PASSED for each in nights),
            **target,
            detail=f"caught on the first night: {first:.1f}%, by the third: {by_third:.1f}%",
        )
    # Unjudged losses cannot lower a noisy case's baseline, so luck must not lift it far.
    for noise in (0.05, 0.1):
        chance = random.Random(12)
        noisy = [Case(NoisyMachine(chance, "HL"[n % 2], noise), []) for n in range(CASES // 10)]
        alarms = [case.night()[0] is Outcome.FAILED for case in noisy for _ in range(60)]
        what = f"false alarms in 60 nights with {noise:.0%} noise, %"
        yield Figure(what, 100 * statistics.fmean(alarms), at_most=1)


def simulate_spells() -> Iterator[Figure]:
    known = cases(8, CASES, HISTORY, spells=True)
    healthy = [tried(case, 0) for case in known for _ in range(5)]
    outcomes = [outcome for outcome, _ in healthy]
    hasty = cases(9, CASES, HISTORY, spells=True, watched=False)
    unwatched = percent(hasty, lambda case: tried(case, 0, watched=False)[0] is Outcome.FAILED)
    original = percent(known, lambda case: case.original_fails(0))
    yield Figure(
        "spells: false alarms, %",
        100 * outcomes.count(Outcome.FAILED) / len(healthy),
        at_most=1,
        detail=f"with no watch: {unwatched:.1f}; TheRock's rule: {original:.1f}",
    )
    yield Figure(
        "spells: healthy but UNKNOWN, %", 100 * outcomes.count(Outcome.UNKNOWN) / len(healthy)
    )
    yield Figure(
        "spells: 10% slowdowns caught, %",
        percent(known, lambda case: tried(case, 0.1)[0] is Outcome.FAILED),
    )
    yield Figure("spells: measurements per healthy case", statistics.fmean(n for _, n in healthy))


def slow_down_for_real(scratch: Path) -> Iterator[Figure]:
    """Our transposition, built for the host, before and after it gets a needless barrier."""
    tree = Tree(scratch / "build", False, Platform.HOST, True, archs=(), bundled=True, hit=())
    tree.save()
    (tree.tests_dir / "benchmarks").mkdir()
    suites = sources.ROOT / "suites"
    source = (suites / "benchmarks/hipBenchmarks.cpp").read_text()
    environ = own_environment(scratch) | {"ROCPROFSYS_BUILD_DIR": str(tree.root)}

    def build(text: str) -> None:
        (scratch / "b.cpp").write_text(text)
        command = ["c++", "-std=c++17", "-O2", f"-I{suites}/hip", f"-I{sources.INCLUDE}/host"]
        command += [f"-I{sources.HELPERS}", "b.cpp", f"{suites}/hip/test_common.cpp", "-pthread"]
        command += ["-o", f"{tree.tests_dir}/benchmarks/hipBenchmarks"]
        subprocess.run(command, cwd=scratch, check=True)

    def rocmtest(*arguments: str) -> subprocess.CompletedProcess[bytes]:
        command = [sys.executable, "-m", "rocmtest", *arguments]
        return subprocess.run(command, cwd=scratch, env=environ, capture_output=True)

    def run() -> tuple[int, str]:
        status = rocmtest("run", "benchmarks/test_benchmarks.py::hip::transpose").returncode
        last = json.loads(rocmtest("bench", "history", "hip", "--json").stdout)["results"][-1]
        return status, f"{last['status']} {last['change'] or 0:+.1f}%"

    build(source)
    healthy = [run() for _ in range(6)]
    failures = sum(bool(status) for status, _ in healthy)
    yield Figure(
        "real: failures in 6 healthy runs", failures, detail=", ".join(v for _, v in healthy)
    )
    build(source.replace("__syncthreads();", "__syncthreads(); __syncthreads();"))
    status, verdict = run()
    caught = status == 1 and verdict.startswith("FAIL -")
    yield Figure("real: slowed kernels that fail the run", caught, at_least=1, detail=verdict)


def lose_the_server(scratch: Path) -> Iterator[Figure]:
    """Wall time, with the default settings and both URLs set."""
    entry = "{name: a, command: echo 1, pattern: '(1)', unit: s, direction: lower}"
    (scratch / "config.yml").write_text(f"Config:\n  Benchmarks: [{entry}]\n")
    environ = own_environment(scratch)

    def seconds(*listeners: socket.socket) -> float:
        urls = (f"http://127.0.0.1:{each.getsockname()[1]}" for each in listeners)
        names = ("BENCHMARK_DB_URL", "BENCHMARK_DB_FALLBACK_URL")
        command = [sys.executable, "-m", "rocmtest", "run", "-m", "benchmark", "-k", "custom"]
        env, began = environ | dict(zip(names, urls, strict=False)), time.monotonic()
        subprocess.run(command, cwd=scratch, env=env, capture_output=True, check=True)
        return time.monotonic() - began

    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        alone = seconds()
        yield Figure("seconds lost to servers that refuse", seconds(first, second) - alone, 15)
        first.listen()
        second.listen()
        yield Figure("seconds lost to servers that are silent", seconds(first, second) - alone, 15)


def measure(scratch: Path) -> Iterator[Figure]:
    yield from simulate()
    yield from simulate_lasting()
    yield from simulate_spells()
    yield from slow_down_for_real(scratch)
    yield from lose_the_server(scratch)
