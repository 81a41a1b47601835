"""The time from SIGTERM to the end of a run, whose tests do all that they can to outlast it."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from commands import ROCMTEST, environment
from measure import Figure

_TESTS = """
import signal, time, pytest

@pytest.mark.parametrize("_", range(1000))
def test_quick(_): pass

def test_program(run_program):
    run_program(["sh", "-c", f"trap '' TERM; touch {READY}; exec sleep 600"])

def test_python():
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
    open(READY, "w").close()
    time.sleep(600)
"""


def measure(scratch: Path) -> Iterator[Figure]:
    ready = scratch / "ready"
    (scratch / "test_it.py").write_text(f"READY = {str(ready)!r}\n{_TESTS}")
    for deaf in ("program", "python"):
        for workers in (0, 4):
            arguments = ("test_it.py", "-k", f"quick or test_{deaf}", f"-n{workers}")
            worst = max(_seconds_to_stop(scratch, ready, arguments) for _ in range(3))
            yield Figure(f"seconds to stop, deaf {deaf}, -n {workers}", worst, at_most=4)


def _seconds_to_stop(scratch: Path, ready: Path, arguments: tuple[str, ...]) -> float:
    ready.unlink(missing_ok=True)
    words = [*ROCMTEST, "run", "--output-dir=out", *arguments]
    env = environment(scratch)
    with subprocess.Popen(words, cwd=scratch, env=env, stdout=subprocess.DEVNULL) as run:
        while not ready.exists() and run.poll() is None:
            time.sleep(0.05)
        start = time.monotonic()
        run.terminate()
    seconds = time.monotonic() - start
    if json.loads((scratch / "out/results.json").read_text())["exit_status"] != 2:
        sys.exit(f"{words} was not reported as interrupted")
    return seconds
