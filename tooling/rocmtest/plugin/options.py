"""The flags and markers of a run. A kind of test brings its own, and so do Slurm and --require."""

import math
import os
import re
from pathlib import Path
from typing import Any

import pytest

from rocmtest.config.rules import CONFIG_NAME
from rocmtest.engine.pool import CORES_PER_HEAVY_TEST
from rocmtest.kinds.registry import KINDS
from rocmtest.plugin.option_names import add_option, without_prefixes
from rocmtest.process.account import usable_cores
from rocmtest.process.conventions import LinuxOnly, require_linux, split_words
from rocmtest.system.emulator import emulator_in
from rocmtest.workspace.tree import OUTPUT_FOLDER

_EMULATED_SCALE = 10.0
_MOST_TESTS = 10_000
_SWITCHES = {
    "--show-config": "show the configuration first",
    "--show-config-only": "show the configuration, and run nothing",
    "--show-output": "show every program's output",
    "--show-output-on-subtest-fail": "show programs' output when a subtest fails, "
    "not only when the test itself does",
    "--monochrome": "no colour, and ROCPROFSYS_MONOCHROME=ON for the programs run",
    "--ci-mode": "obey `disable` markers, and imply -v --tb=short -rs --show-config "
    "--show-output-on-subtest-fail --output-log=none",
    "--allow-disabled": "in CI mode, run what `disable` markers switch off",
    "--debug-program": "open the one selected test in a debugger; `rocmtest run` takes --debug",
    "--therock": "take the component, tier, family and shard from TheRock's variables",
    "--extended": "add benchmarks and functional tests",
}
_PATH: dict[str, Any] = {"type": Path}
_REPEATED: dict[str, Any] = {"action": "append", "default": []}
_VALUES: dict[str, tuple[str, dict[str, Any]]] = {
    "--build-dir DIR": ("the build folder to test", _PATH),
    "--output-dir DIR": (
        f"where tests write (default: {OUTPUT_FOLDER} in the build folder, or in /tmp/$USER when "
        "testing a prefix)",
        {},
    ),
    "--output-log FILE": (
        "a copy of the terminal output, or `none` (default: @output_dir@/pytest-output.txt)",
        {},
    ),
    "--label REGEX": ("run tests with a CTest label that matches, as ctest -L does", _REPEATED),
    "--exclude-label REGEX": ("leave such tests out, as ctest -LE does", _REPEATED),
    "--tier NAME": ("run the tests of this tier, by CTest's labels or by --categories", {}),
    "--categories FILE": ("the test_categories.yaml that says what each tier has", _PATH),
    "--gpus N": (
        "lease so many GPUs to each GoogleTest, Catch2 or CTest test that asks for none",
        {"type": int},
    ),
    "--timeout-scale X": (
        f"multiply every timeout by X (default: 1, or {_EMULATED_SCALE:g} on an emulator)",
        {"type": float},
    ),
    "--wrapper COMMAND": ("goes before every test program, as valgrind does", {"default": ""}),
    "--emulate ARCH[:COUNT]": (
        "run on AMD's emulator, as gfx942:2 or as a configuration file of its own says",
        {},
    ),
    "--test-config FILE": (
        f"needs, timeouts and known failures (default: ./{CONFIG_NAME} if it is there)",
        _PATH,
    ),
    "--gpu-pool N[,N]": ("the devices to hand out (default: all visible)", {}),
    "--tests-per-gpu N": (
        "tests that may share a GPU (default: 1, or any number with --emulate)",
        {"type": int},
    ),
    "--heavy-slots N": (
        "`heavy` tests that may run at once (default: one for every four cores)",
        {"type": int, "default": max(1, usable_cores() // CORES_PER_HEAVY_TEST)},
    ),
    "--gpu-probe COMMAND": (
        "exits with 0 if the one visible GPU is healthy (default: a small kernel of ours)",
        {},
    ),
    "--rerun-from DIR": (
        "run the tests that failed or never finished in that output folder; may be repeated",
        _PATH | _REPEATED,
    ),
    "--shard K/N": ("run the Kth of N parts, balanced by --durations-file", {}),
    "--durations-file FILE": (
        "remember durations here, not in the cache; with --shard it is only read",
        _PATH,
    ),
    "--python-versions X.Y[;X.Y]": (
        "the Pythons for tests of the profiler's bindings (default: all that they were built for)",
        {},
    ),
    "--python-root-dirs DIR[;DIR]": ("where to look for those Pythons first", {}),
    "--extended-config PATH": (
        "the extended tests' config.yml, or its folder "
        "(default: $ROCMTEST_EXTENDED_CONFIG or ./config.yml)",
        _PATH,
    ),
}
_MARKERS = {
    "gpu": "runs kernels, on a GPU of its own or, on the host platform, on the CPU",
    "multi_gpu(n)": "needs n GPUs at once",
    "heavy": "uses much CPU and memory, so few such tests run at once",
    "exclusive": "needs the machine to itself",
    "timeout(seconds)": "the limit for each program it runs",
    "disable(name)": "in CI mode, drop this check, or 'all'",
    "slow": "takes much longer than most tests",
}


def pytest_addoption(parser: pytest.Parser) -> None:
    for usage, (text, keywords) in _VALUES.items():
        flag, metavar = usage.split()
        add_option(parser, flag, metavar=metavar, help=text, **keywords)
    for flag, text in _SWITCHES.items():
        add_option(parser, flag, action="store_true", help=text)
    for kind in KINDS.values():
        for flag, declaration in kind.OPTIONS.items():
            add_option(parser, flag, **declaration)
    for name in ("rocmtest_suites", "rocmtest_launcher", "rocmtest_pyz"):
        parser.addini(name, "set by `rocmtest run` or the .pyz itself", default="")
    parser.addini("rocmtest_run", "likewise, unless it runs a user's tests", "bool", default=False)


def declare_markers(config: pytest.Config) -> None:
    for markers in (_MARKERS, *(kind.MARKERS for kind in KINDS.values())):
        for name, meaning in markers.items():
            config.addinivalue_line("markers", f"{name}: {meaning}")


def refuse_what_needs_linux(config: pytest.Config) -> None:
    option = config.option
    wanted = {
        "--slurm": option.slurm,
        "--emulate": option.rocmtest_emulate,
        "--debug": option.rocmtest_debug_program,
    }
    wanted["TEST_EMULATOR"] = os.environ.get("TEST_EMULATOR")
    try:
        for name in filter(wanted.get, wanted):
            require_linux(name)
    except LinuxOnly as error:
        raise pytest.UsageError(str(error)) from error


def apply_modes(config: pytest.Config) -> None:
    option = config.option
    if option.timeout_scale is None:
        emulated = option.rocmtest_emulate or emulator_in(os.environ)
        option.timeout_scale = _EMULATED_SCALE if emulated else 1.0
    if option.tests_per_gpu is None:
        # Every program builds emulated devices of its own.
        option.tests_per_gpu = _MOST_TESTS if option.rocmtest_emulate else 1
    if option.monochrome:
        option.color = "no"
    if option.rocmtest_show_config_only:
        option.show_config = option.collectonly = True
        option.verbose, option.no_header = max(option.verbose, 0), False
    if option.ci_mode:
        option.show_config = option.show_output_on_subtest_fail = True
        option.output_log = option.output_log or "none"
        option.verbose = option.verbose or 1
        option.tbstyle = "short" if option.tbstyle == "auto" else option.tbstyle
        option.reportchars += "s"


def check_values(config: pytest.Config) -> None:
    if not 0 < config.option.timeout_scale <= 1000:
        raise pytest.UsageError("--timeout-scale must be above 0 and at most 1000")
    if not 0 <= (config.option.rocmtest_ctest_timeout or 0) < math.inf:
        raise pytest.UsageError("--ctest-timeout must be a number of seconds, or 0 for no limit")
    for flag in ("--tests-per-gpu", "--heavy-slots", "--gpus"):
        if (value := _value_of(config, flag)) is not None and not 1 <= value <= _MOST_TESTS:
            raise pytest.UsageError(f"{flag} must be from 1 to {_MOST_TESTS}")
    words_of("--gpu-probe", config.option.gpu_probe or "")
    words_of("--wrapper", config.option.rocmtest_wrapper)
    for flag in ("--label", "--exclude-label"):
        label_expressions(config, flag)


def _value_of(config: pytest.Config, flag: str) -> Any:
    return getattr(without_prefixes(config), flag.removeprefix("--").replace("-", "_"))


def words_of(flag: str, text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError as error:
        raise pytest.UsageError(f"{flag} cannot be split into words: {error}") from error


def label_expressions(config: pytest.Config, flag: str) -> list[re.Pattern[bytes]]:
    from rocmtest.kinds.ctest.regex import compile_regex

    try:
        return [compile_regex(pattern) for pattern in _value_of(config, flag) if pattern]
    except ValueError as error:
        raise pytest.UsageError(f"{flag} takes one of CMake's expressions, but {error}") from error


def runs_tests(config: pytest.Config) -> bool:
    only_looks = ("collectonly", "setuponly", "setupplan", "showfixtures", "show_fixtures_per_test")
    return not any(getattr(config.option, name, False) for name in only_looks)


def disabled_checks(item: pytest.Item) -> set[str]:
    """The names in the test's `disable` markers, if those are in force."""
    if not item.config.option.ci_mode or item.config.option.allow_disabled:
        return set()
    return {name for mark in item.iter_markers("disable") for name in mark.args or ("all",)}
