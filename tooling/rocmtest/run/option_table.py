"""The one table of a run's options. It feeds both doors, the help and the reference's selftest."""

import argparse
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rocmtest.config.rules import CONFIG_NAME
from rocmtest.engine.pool import CORES_PER_HEAVY_TEST
from rocmtest.kinds.registry import KINDS
from rocmtest.process.account import usable_cores
from rocmtest.run.requirements import REQUIRE
from rocmtest.workspace.tree import OUTPUT_FOLDER

#: The keywords of argparse's `add_argument`.
Option = Mapping[str, Any]
EMULATED_SCALE = 10.0
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600}


def _switch(text: str, **more: Any) -> Option:
    return {"action": "store_true", "help": text, **more}


def _value(metavar: str, text: str, **more: Any) -> Option:
    return {"metavar": metavar, "help": text, **more}


def _values(metavar: str, text: str, **more: Any) -> Option:
    return _value(metavar, f"{text}; may be repeated", action="append", default=[], **more)


def _of_kinds(*names: str) -> dict[str, Option]:
    return {flag: option for name in names for flag, option in KINDS[name].OPTIONS.items()}


def _seconds(text: str) -> float:
    parts = re.fullmatch(r"(?:\d{1,9}(?:\.\d+)? ?[hms] ?)+", text.strip().lower())
    if not parts:
        raise argparse.ArgumentTypeError(f"{text[:80]!r} is not a time such as 90s, 10m or 1h30m")
    amounts = re.findall(r"([\d.]+) ?([hms])", parts[0])
    return sum(float(number) * _SECONDS_IN[unit] for number, unit in amounts)


def _slots(text: str) -> int:
    if text in ("auto", "logical"):
        return usable_cores()
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("must be a whole number, or auto")
    return int(text)


#: pytest has these too. Through its door they are its own, and have the same `dest` there.
PYTESTS: dict[str, Option] = {
    "-k": _value(
        "WORDS", "run the tests whose names fit, as in 'gemm and not slow'", dest="keyword"
    ),
    "-m": _value("MARKERS", "run the tests whose markers fit, as in 'not slow'", dest="markexpr"),
    "--lf --last-failed": _switch("run only the tests that failed last time", dest="lf"),
    "-n --numprocesses": _value(
        "N", "run so many tests at once, or `auto`", type=_slots, dest="slots"
    ),
    "-x --exitfirst": {
        "action": "store_const",
        "const": 1,
        "dest": "maxfail",
        "help": "stop after the first failure",
    },
    "--maxfail": _value("N", "stop after so many failures", type=int),
    "--reruns": _value("N", "run a test that fails again, up to so many times", type=int),
    "-v --verbose": {"action": "count", "help": "print a line for every test"},
    "-q --quiet": {"action": "count", "help": "leave out the header and the progress"},
    "--junit-xml --junitxml": _value("FILE", "write JUnit here too", dest="xmlpath"),
}


def _of_pytests(*first_flags: str) -> dict[str, Option]:
    return {flags: each for flags, each in PYTESTS.items() if flags.split()[0] in first_flags}


GROUPS: dict[str, dict[str, Option]] = {
    "What to test": {
        "--build-dir": _value(
            "DIR", "the build folder of your project, or of our suites", type=Path
        ),
        **_of_kinds("ctest", "gtest", "catch2", "hit"),
        "--therock": _switch("take the component, tier, family and shard from TheRock's variables"),
    },
    "Choosing tests": {
        **_of_pytests("-k", "-m", "--lf"),
        "--label": _values("REGEX", "run the tests with a label that matches, as ctest -L does"),
        "--exclude-label": _values("REGEX", "leave such tests out, as ctest -LE does"),
        "--tier": _value(
            "NAME", "run the tests of this tier, by CTest's labels or by --categories"
        ),
        "--categories": _value(
            "FILE", "the test_categories.yaml that defines the tiers", type=Path
        ),
        "--rerun-from": _values("DIR", "run what failed or never finished in that run", type=Path),
        "--shard": _value("K/N", "run the Kth of N parts, which --durations-file balances"),
        "--shared-tree": _switch("shards share a folder, so repeat no fixture that has a cleanup"),
        "--durations-file": _value(
            "FILE", "remember durations here and not in the cache; a shard only reads it", type=Path
        ),
    },
    "Running them": {
        **_of_pytests("-n", "-x", "--maxfail", "--reruns"),
        "--repeat": _value(
            "N", "run the tests N times, and give each one's failure rate", type=int
        ),
        "--repeat-for": _value("TIME", "repeat the tests for this long, as in 10m", type=_seconds),
        "--require": REQUIRE,
        "--test-config": _value(
            "FILE", f"needs, timeouts and known failures (default: ./{CONFIG_NAME})", type=Path
        ),
        "--timeout-scale": _value(
            "X",
            f"multiply every timeout (default: 1, or {EMULATED_SCALE:g} if emulated)",
            type=float,
        ),
        "--wrapper": _value(
            "COMMAND", "put this before every program, as for valgrind", default=""
        ),
        "--heavy-slots": _value(
            "N",
            "how many `heavy` tests may run at once (default: one for every four cores)",
            type=int,
            default=max(1, usable_cores() // CORES_PER_HEAVY_TEST),
        ),
        "--debug-program": _switch("open the one selected test in a debugger; or write --debug"),
    },
    "GPUs": {
        "--gpus": _value(
            "N",
            "give so many GPUs to each Python, CTest, GoogleTest or Catch2 test that asks for none",
            type=int,
        ),
        "--gpu-pool": _value("N[,N]", "the devices to hand out (default: all that are visible)"),
        "--tests-per-gpu": _value(
            "N", "how many tests may share a GPU (default: 1, or any number if emulated)", type=int
        ),
        "--gpu-probe": _value(
            "COMMAND", "a command that exits with 0 if the one visible GPU is healthy"
        ),
        "--emulate": _value("ARCH[:COUNT]", "run on AMD's emulator, as gfx942:2 or from a file"),
    },
    "Testing a machine": {
        "--each-gpu": _switch("run each test of one GPU on every device, and of two on every pair"),
        "--expect-gpus": _value("GPUS", "fail unless the machine has just these, as in 8xgfx942"),
        "--allow-unread-counters": _switch("accept a node whose error counters cannot be read"),
        "--allow-unread-kernel-log": _switch("accept a node whose kernel log cannot be read"),
        **_of_kinds("load"),
    },
    "Output": {
        **_of_pytests("-v", "-q", "--junit-xml"),
        "--output-dir": _value("DIR", f"where tests and reports go (default: {OUTPUT_FOLDER})"),
        "--output-log": _value(
            "FILE", "a copy of the console, or `none` (default: @output_dir@/pytest-output.txt)"
        ),
        "--compare-with": _value(
            "OLD", "report what changed since the run with this folder or results.json", type=Path
        ),
        "--show-output": _switch("show every program's output; or write -V, as for ctest"),
        "--show-output-on-subtest-fail": _switch("show programs' output when a subtest fails too"),
        "--show-config": _switch("show the configuration first"),
        "--show-config-only": _switch("show the configuration, and run nothing"),
        "--monochrome": _switch("use no colour, and set ROCPROFSYS_MONOCHROME=ON for programs"),
    },
    "The history of tests": {
        "--record": _switch("add the results to the history, as `rocmtest history add` does"),
        "--no-history": _switch("do not ask the history about failures, or how to balance shards"),
    },
    "Benchmarks": {
        "--extended": _switch("add benchmarks and functional tests"),
        "--extended-config": _value(
            "PATH", "their config.yml, or its folder (default: ./config.yml)", type=Path
        ),
        **_of_kinds("benchmark"),
    },
    "Slurm": {
        "--slurm": _value("N", "run as N shards of a job array, and merge them", type=int),
        "--slurm-partition": _value("NAME", "the partition to submit to"),
        "--slurm-gpus": _value("[TYPE:]N", "the GPUs for each shard"),
        "--slurm-time": _value("TIME", "each shard's time limit, as for sbatch"),
        "--sbatch": _values("OPTIONS", "more for sbatch, as in --sbatch='--mem=8G'"),
    },
    "The profiler's suite": {
        "--ci-mode": _switch(
            "obey `disable` markers, and imply -v --tb=short -rs --show-config "
            "--show-output-on-subtest-fail --output-log=none"
        ),
        "--allow-disabled": _switch("in CI mode, run what `disable` markers switch off"),
        "--python-versions": _value(
            "X.Y[;X.Y]", "the Pythons for tests of the profiler's bindings"
        ),
        "--python-root-dirs": _value("DIR[;DIR]", "where to look for those Pythons first"),
    },
}


def our_options() -> Iterator[tuple[str, Option]]:
    """Each flag that pytest lacks. A kind that no group names still gets its own."""
    grouped = {flag: each for group in GROUPS.values() for flag, each in group.items()}
    return (pair for pair in (_of_kinds(*KINDS) | grouped).items() if pair[0] not in PYTESTS)


def name_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")
