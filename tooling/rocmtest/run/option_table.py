"""The one table of a run's options. The direct door, pytest's door and the help all read it."""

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
    return _value(
        metavar, f"{text} This option can be repeated.", action="append", default=[], **more
    )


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


#: pytest has these options too. When pytest runs, it parses them itself, into the same `dest`.
PYTESTS: dict[str, Option] = {
    "-k": _value(
        "WORDS",
        "Run the tests whose names match this expression, such as 'gemm and not slow'.",
        dest="keyword",
    ),
    "-m": _value(
        "MARKERS",
        "Run the tests whose markers match this expression, such as 'not slow'.",
        dest="markexpr",
    ),
    "--lf --last-failed": _switch("Run only the tests that failed last time.", dest="lf"),
    "-n --numprocesses": _value(
        "N", "Run N tests at once. `auto` runs one for each core.", type=_slots, dest="slots"
    ),
    "-x --exitfirst": {
        "action": "store_const",
        "const": 1,
        "dest": "maxfail",
        "help": "Stop after the first failure.",
    },
    "--maxfail": _value("N", "Stop after N failures.", type=int),
    "--reruns": _value("N", "Rerun a failed test up to N times.", type=int),
    "-v --verbose": {"action": "count", "help": "Print a line for every test."},
    "-q --quiet": {"action": "count", "help": "Do not print the header or the progress."},
    "--junit-xml --junitxml": _value(
        "FILE", "Also write the JUnit report to this file.", dest="xmlpath"
    ),
}


def _of_pytests(*first_flags: str) -> dict[str, Option]:
    return {flags: each for flags, each in PYTESTS.items() if flags.split()[0] in first_flags}


GROUPS: dict[str, dict[str, Option]] = {
    "What to test": {
        "--build-dir": _value(
            "DIR", "Test this build folder of your project, or of rocmtest's own suites.", type=Path
        ),
        **_of_kinds("ctest", "gtest", "catch2", "hit"),
        "--therock": _switch(
            "Run a test job of TheRock. Its environment variables give the component, "
            "the tier, the GPU family and the shard."
        ),
    },
    "Choosing tests": {
        **_of_pytests("-k", "-m", "--lf"),
        "--label": _values("REGEX", "Run the tests that have a matching label, as ctest -L does."),
        "--exclude-label": _values(
            "REGEX", "Leave out the tests that have a matching label, as ctest -LE does."
        ),
        "--tier": _value(
            "NAME",
            "Run the tests of this tier, such as quick. CTest's labels or the file of "
            "--categories define the tiers.",
        ),
        "--categories": _value("FILE", "Read the tiers from this test_categories.yaml.", type=Path),
        "--rerun-from": _values(
            "DIR",
            "Run the tests that failed or never finished in the run with this output folder.",
            type=Path,
        ),
        "--shard": _value(
            "K/N",
            "Divide the tests into N shards, and run shard K. --durations-file or the "
            "history balances the shards.",
        ),
        "--shared-tree": _switch(
            "Give this if the shards run at the same time in one build folder. A CTest "
            "fixture that has a cleanup then runs in only one shard."
        ),
        "--durations-file": _value(
            "FILE",
            "Keep the tests' durations in this file instead of the cache. A shard reads "
            "the file, but does not change it.",
            type=Path,
        ),
    },
    "Running tests": {
        **_of_pytests("-n", "-x", "--maxfail", "--reruns"),
        "--repeat": _value(
            "N", "Run the tests N times, and report how often each one fails.", type=int
        ),
        "--repeat-for": _value(
            "TIME",
            "Repeat the tests for this long, such as 10m. The current round finishes.",
            type=_seconds,
        ),
        "--require": REQUIRE,
        "--test-config": _value(
            "FILE",
            "Read the tests' needs, timeouts and known failures from this file (default: "
            f"./{CONFIG_NAME}).",
            type=Path,
        ),
        "--timeout-scale": _value(
            "X",
            f"Multiply every timeout by X (default: 1, or {EMULATED_SCALE:g} on the emulator).",
            type=float,
        ),
        "--wrapper": _value(
            "COMMAND", "Start every test program under this command, such as valgrind.", default=""
        ),
        "--heavy-slots": _value(
            "N",
            "Run at most N `heavy` tests at once (default: one for every four cores).",
            type=int,
            default=max(1, usable_cores() // CORES_PER_HEAVY_TEST),
        ),
        "--debug-program": _switch(
            "Open the one selected test in a debugger. You can also write --debug."
        ),
    },
    "GPUs": {
        "--gpus": _value(
            "N",
            "Give N GPUs to each Python, CTest, GoogleTest or Catch2 test that does not "
            "ask for any itself.",
            type=int,
        ),
        "--gpu-pool": _value("N[,N]", "Use only these GPUs (default: all visible GPUs)."),
        "--tests-per-gpu": _value(
            "N",
            "Let up to N tests share a GPU (default: 1, or any number on the emulator).",
            type=int,
        ),
        "--gpu-probe": _value(
            "COMMAND",
            "Check a GPU with this command after a test crashes or hangs on it. The "
            "command sees only that GPU, and must exit with 0 if it is healthy.",
        ),
        "--emulate": _value(
            "ARCH[:COUNT]",
            "Run on AMD's GPU emulator. Name the GPUs, such as gfx942:2, or give a "
            "configuration file of the emulator.",
        ),
    },
    "Testing a machine": {
        "--each-gpu": _switch(
            "Run each test that needs one GPU on every GPU, and each test that needs two "
            "on every pair."
        ),
        "--expect-gpus": _value(
            "GPUS", "Fail unless the machine has exactly these GPUs, such as 8xgfx942."
        ),
        "--allow-unread-counters": _switch(
            "Accept the machine even if its GPUs' error counters cannot be read."
        ),
        "--allow-unread-kernel-log": _switch(
            "Accept the machine even if its kernel log cannot be read."
        ),
        **_of_kinds("load"),
    },
    "Output": {
        **_of_pytests("-v", "-q", "--junit-xml"),
        "--output-dir": _value(
            "DIR", f"Put the reports and the tests' folders here (default: {OUTPUT_FOLDER})."
        ),
        "--output-log": _value(
            "FILE",
            "Copy the console to this file. `none` turns the copy off (default: "
            "@output_dir@/pytest-output.txt).",
        ),
        "--compare-with": _value(
            "OLD",
            "Report what has changed since an earlier run. OLD is its output folder or "
            "its results.json.",
            type=Path,
        ),
        "--show-output": _switch(
            "Show the output of every test program, even if it passes. -V does this too, "
            "as in ctest."
        ),
        "--show-output-on-subtest-fail": _switch(
            "Show the programs' output even if a test has failed only in its subtests."
        ),
        "--show-config": _switch("Show the configuration before the tests start."),
        "--show-config-only": _switch("Show the configuration, and run no tests."),
        "--monochrome": _switch(
            "Print no colours, and set ROCPROFSYS_MONOCHROME=ON for the test programs."
        ),
    },
    "The history of tests": {
        "--record": _switch("Add the results to the history, as `rocmtest history add` does."),
        "--no-history": _switch(
            "Do not use the history, either to explain failures or to balance shards."
        ),
    },
    "Benchmarks": {
        "--extended": _switch("Also run the benchmarks and the functional tests."),
        "--extended-config": _value(
            "PATH",
            "Read the benchmarks' settings from this config.yml, or from the one in this "
            "folder (default: ./config.yml).",
            type=Path,
        ),
        **_of_kinds("benchmark"),
    },
    "Slurm": {
        "--slurm": _value(
            "N", "Run the tests as N shards of a Slurm job array, and merge the results.", type=int
        ),
        "--slurm-partition": _value("NAME", "Submit the job to this partition."),
        "--slurm-gpus": _value("[TYPE:]N", "Ask for these GPUs for each shard."),
        "--slurm-time": _value("TIME", "Limit each shard to this time, written as for sbatch."),
        "--sbatch": _values("OPTIONS", "Pass these options to sbatch, as in --sbatch='--mem=8G'."),
    },
    "The profiler's suite": {
        "--ci-mode": _switch(
            "Obey `disable` markers. This implies -v --tb=short -rs --show-config "
            "--show-output-on-subtest-fail --output-log=none."
        ),
        "--allow-disabled": _switch(
            "Run the tests that have `disable` markers even under --ci-mode."
        ),
        "--python-versions": _value(
            "X.Y[;X.Y]", "Test the profiler's Python bindings with these versions of Python."
        ),
        "--python-root-dirs": _value(
            "DIR[;DIR]", "Look for those versions of Python in these folders first."
        ),
    },
}


def our_options() -> Iterator[tuple[str, Option]]:
    """Yields each option that pytest lacks, even that of a kind which no group names."""
    grouped = {flag: each for group in GROUPS.values() for flag, each in group.items()}
    return (pair for pair in (_of_kinds(*KINDS) | grouped).items() if pair[0] not in PYTESTS)


def name_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")
