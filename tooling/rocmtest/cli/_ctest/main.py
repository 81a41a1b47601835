"""Runs `rocmtest ctest`, or passes the command to the real ctest if it runs no tests."""

import functools
import os
import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from rocmtest.cli._ctest.dashboard import dashboard_of
from rocmtest.cli._ctest.flags import Flags, as_words, read
from rocmtest.cli._ctest.real import RealCTest, path_without_ours
from rocmtest.cli._entry_point import EntryPoint
from rocmtest.cli.run import under_watch
from rocmtest.config.settings import Settings
from rocmtest.files import typed_path
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.process.conventions import merged
from rocmtest.process.own_variables import changed_variables
from rocmtest.run.guarding import Watch
from rocmtest.run.options import words_of

OPTIONS_VARIABLE = "ROCMTEST_CTEST_OPTIONS"
#: The run itself must see these variables of a preset. The others are only for its tests.
_IS_OURS = re.compile(r"^(CTEST_|ROCM|ROCPROFSYS_|AMDGPU_)|^(HIP|CUDA)_PATH$|_VISIBLE_DEVICES$")
HELP = """\
usage: rocmtest ctest [CTEST'S FLAGS] [OPTIONS OF A RUN] [-- ARGUMENTS FOR THE TESTS]

Replaces ctest in a script. It starts the same tests as ctest, and judges them as
`rocmtest run --ctest` does.

You can add options of `rocmtest run`, such as --gpus, --shard and --test-config, either on the
command line or in the variable ROCMTEST_CTEST_OPTIONS. `rocmtest run --help` lists them.

A command that does not run a build folder's tests, such as -N, --print-labels, -S or --help-full,
is passed on to the real ctest.

The exit status is 0 if the run passed, 8 if it failed or checked nothing, 2 if it was interrupted,
3 after an internal error, and 4 if it was refused (as for a wrong option)."""


def main(arguments: Sequence[str], entry_point: EntryPoint) -> int:
    if list(arguments) in (["-h"], ["--help"]):
        print(HELP)
        return 0
    return under_watch(entry_point, functools.partial(_carry_out, arguments, entry_point))


def _carry_out(arguments: Sequence[str], entry_point: EntryPoint, watch: Watch) -> int:
    with changed_variables({"PATH": path_without_ours()}):
        environ = Settings.read().environ
        flags = typed = read(arguments, environ)
        if not typed.for_real_ctest:
            more = words_of(OPTIONS_VARIABLE, environ.get(OPTIONS_VARIABLE, ""))
            flags = typed = read([*more, *arguments], environ)
            if "--preset" in typed:
                flags = _with_preset(typed)
        tree = Path(os.path.abspath(typed_path(Path.cwd(), flags.last("--test-dir"))))
        real, dashboard = RealCTest(tree), None if flags.for_real_ctest else dashboard_of(typed)
        if dashboard and "memcheck" in dashboard.steps:
            print("The real ctest runs the MemCheck step, and its verdicts apply", file=sys.stderr)
        if ("test" not in dashboard.steps) if dashboard else _runs_no_test(flags, tree):
            return real.run(arguments)
        from rocmtest.cli._ctest.door import TESTS_FAILED
        from rocmtest.cli._ctest.testing import run_tests_of_tree

        status = real.run(dashboard.before_the_tests()) if dashboard else 0
        for_the_run = {n: text for n, text in flags.variables.items() if _IS_OURS.search(n)}
        with changed_variables({**for_the_run, OPTIONS_VARIABLE: None}):
            of_tests = run_tests_of_tree(flags, typed, tree, bool(dashboard), entry_point, watch)
        if of_tests not in (0, TESTS_FAILED):
            return of_tests
        words = dashboard.after_the_tests() if dashboard else []
        return status | of_tests | (real.run(words) if words else 0)


def _runs_no_test(flags: Flags, tree: Path) -> bool:
    """Says whether this is a command for the real ctest.

    That includes --no-tests=ignore in a project that was configured without tests, and so has no
    test file.
    """
    has_none = (tree / "CMakeCache.txt").is_file() and not (tree / TESTFILE).exists()
    return bool(flags.for_real_ctest) or (has_none and flags.may_find_no_tests)


def _with_preset(typed: Flags) -> Flags:
    from rocmtest.cli._ctest.presets import read_preset

    name, here = typed.last("--preset"), Path.cwd()
    RealCTest(here).check_preset(name, as_words(typed.only("--presets-file")))
    preset = read_preset(name, here, typed.last("--presets-file"))
    return replace(
        typed,
        given=[*preset.given, *typed.given],
        for_tests=[*preset.for_tests, *typed.for_tests],
        for_real_ctest="--show-only" if preset.only_lists_tests else "",
        variables=preset.variables,
        environ=merged(typed.environ, preset.variables),
    )
