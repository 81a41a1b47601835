"""A large run without the wait, for the selftests and for tooling/perf."""

import random

from rocmtest.model import Attempt, Outcome, Result, Run

WORKERS = 8


def large_run(count, hosts=("node",)):
    """One test in 1,000 fails and one in 20 skips. Every fourth worker has a GPU."""
    chance, results = random.Random(1), []
    clocks = [1e9] * (WORKERS * len(hosts))
    for number in range(count):
        place = clocks.index(min(clocks))
        host, worker = divmod(place, WORKERS)
        seconds = chance.expovariate(10)
        devices = (str(worker // 4),) if worker % 4 == 0 else ()
        attempt = Attempt(clocks[place], seconds, hosts[host], f"slot{worker}", devices)
        clocks[place] += seconds
        said = (Outcome.PASSED,)
        if number % 1000 == 500:
            log = "a line of its log\n" * 200
            said = (Outcome.FAILED, f"kernel.cpp:{number % 7}: wrong sum", "it exited with 1", log)
        elif number % 20 == 1:
            said = (Outcome.SKIPPED, "needs 2 GPUs")
        test = f"test_gtest.py::blas::Gemm{number % 50}/Strided.Matches/{number}"
        results.append(Result(test, *said, attempts=(attempt,)))
    return Run(1e9, max(clocks) - 1e9, {"Machine": "; ".join(hosts)}, tuple(results), 1)
