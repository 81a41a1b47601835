"""Uses the profiler's Python API itself: one solve, of three sweeps, which each call relax."""

import rocprofsys
from rocprofsys.user import region


def relax() -> None:
    pass


@rocprofsys.noprofile()
def hidden() -> None:
    relax()


@rocprofsys.profile()
def solve() -> None:
    for _ in range(3):
        with region("sweep"):
            relax()
    hidden()


if __name__ == "__main__":
    relax()  # outside the profiled function
    solve()
    print("rocmtest workload finished", flush=True)
