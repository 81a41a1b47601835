"""`bench ab`: a seeded simulation, then a real kernel that shares its core with a busy process."""

import json
import os
import random
import statistics
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from measure import Figure, own_environment
from noisy import NoisyMachine

from rocmtest.bench.ab.turns import Row, Runner, measure_in_turns
from rocmtest.bench.output import Measurement
from rocmtest.model import Outcome
from rocmtest.workspace import sources

CASES = 10_000
REAL_RUNS = 40
STEPS = 3000
#: Busy for a quarter of the time, in spells of half a second.
BUSY = """
import random, time
chance = random.Random(1)
while True:
    time.sleep(chance.expovariate(1 / 1.5))
    until = time.monotonic() + chance.expovariate(1 / 0.5)
    while time.monotonic() < until:
        pass
"""


def simulated(seed: int, count: int, slowdown: float, noise: float = 0.05) -> list[Row]:
    chance = random.Random(seed)

    def compared(flag: str) -> Row:
        machine = NoisyMachine(chance, flag, noise, spells=True)
        machine.wait()

        def side(loss: float) -> Runner:
            return Runner(lambda _: {"a": Measurement("a", machine.sample(loss), "", flag)})

        return measure_in_turns("a", side(0), side(slowdown), threshold=5)[0]

    return [compared("HL"[number % 2]) for number in range(count)]


def percent(rows: list[Row], status: Outcome) -> float:
    return 100 * statistics.fmean(row.status is status for row in rows)


def pairs(rows: list[Row]) -> float:
    return statistics.fmean(len(row.base) for row in rows)


def simulate() -> Iterator[Figure]:
    healthy, slowed = simulated(1, CASES, 0), simulated(2, CASES, 0.1)
    yield Figure("false alarms, %", percent(healthy, Outcome.FAILED), at_most=0.5)
    yield Figure("10% slowdowns caught, %", percent(slowed, Outcome.FAILED), at_least=98)
    yield Figure("pairs per healthy case", pairs(healthy), at_most=14)
    yield Figure("pairs per slowed case", pairs(slowed), at_most=14)
    yield Figure("healthy but too noisy to tell, %", percent(healthy, Outcome.UNKNOWN))
    held = (
        row.change and row.change.low <= truth <= row.change.high
        for rows, truth in ((healthy, 0), (slowed, -10))
        for row in rows
    )
    yield Figure("intervals that hold the true change, %", 100 * statistics.fmean(map(bool, held)))
    for slowdown, noise in ((0.03, 0.05), (0.07, 0.05), (0.08, 0.01)):
        rows = simulated(3, CASES // 10, slowdown, noise)
        what = f"{slowdown:.0%} slowdowns that fail with {noise:.0%} noise, %"
        yield Figure(what, percent(rows, Outcome.FAILED), detail=f"{pairs(rows):.1f} pairs")


def beside_a_busy_process(scratch: Path) -> Iterator[Figure]:
    build = ["c++", "-std=c++17", "-O2", "-pthread", f"-I{sources.INCLUDE}/host"]
    build += [f"-I{sources.HELPERS}", Path(__file__).with_name("ab_kernel.cpp"), "-o", "kernel"]
    subprocess.run(build, cwd=scratch, check=True)
    for side, steps in {"base": STEPS, "same": STEPS, "slow": STEPS * 11 // 10}.items():
        entry = {"name": "stir", "command": f"../kernel -N {steps}", "pattern": r"took (\S+)"}
        entries = [entry | {"unit": "ms", "direction": "lower"}]
        (scratch / side).mkdir()
        (scratch / side / "config.yml").write_text(json.dumps({"Config": {"Benchmarks": entries}}))
    one_core = ["taskset", "--cpu-list", str(max(os.sched_getaffinity(0)))]

    def compare(head: str) -> dict:
        command = [*one_core, sys.executable, "-m", "rocmtest", "bench", "ab", "base", head]
        env = own_environment(scratch)
        ended = subprocess.run([*command, "--json"], cwd=scratch, env=env, capture_output=True)
        (result,) = json.loads(ended.stdout)["results"]
        assert ended.returncode == {"PASS": 0, "FAIL": 1, "UNKNOWN": 3}[result["status"]]
        return result

    def figure(what: str, results: list[dict], **target: float) -> Figure:
        statuses = [result["status"] for result in results]
        taken = [pair for result in results for pair in result["pairs"]]
        detail = (
            f"{statuses.count('UNKNOWN')} too noisy, {len(taken) / len(results):.1f} pairs, median "
            f"{statistics.median(result['change'] for result in results):+.1f}%; one pair alone "
            f"is 5% worse in {statistics.fmean(new > 1.05 * old for old, new in taken):.0%}"
        )
        return Figure(
            f"real: {what} of {REAL_RUNS}", statuses.count("FAIL"), **target, detail=detail
        )

    with subprocess.Popen([*one_core, sys.executable, "-c", BUSY]) as busy:
        try:
            runs = [(compare("same"), compare("slow")) for _ in range(REAL_RUNS)]
        finally:
            busy.kill()
    yield figure("false alarms", [same for same, _ in runs], at_most=1)
    yield figure("10% slowdowns caught", [slow for _, slow in runs], at_least=REAL_RUNS - 2)


def measure(scratch: Path) -> Iterator[Figure]:
    yield from simulate()
    yield from beside_a_busy_process(scratch)
