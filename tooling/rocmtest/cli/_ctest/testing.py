"""Runs the tests of a CTest tree through the direct door."""

import os
import zlib
from pathlib import Path

from rocmtest.cli._ctest.door import CTestDoor
from rocmtest.cli._ctest.files import remove_old_results
from rocmtest.cli._ctest.flags import Flags, is_on
from rocmtest.cli._ctest.job import Job, words_to_repeat
from rocmtest.cli._ctest.pace import pace_of
from rocmtest.cli._ctest.real import RealCTest
from rocmtest.cli._ctest.selection import request_of
from rocmtest.cli._entry_point import EntryPoint
from rocmtest.cli._places import Places
from rocmtest.config.settings import Settings
from rocmtest.errors import SettingError
from rocmtest.kinds.ctest.testfiles import TESTFILE
from rocmtest.process.conventions import merged
from rocmtest.run import direct
from rocmtest.run.arguments import in_one_spelling, parse_or_refuse
from rocmtest.run.guarding import Watch
from rocmtest.run.option_table import name_of
from rocmtest.run.options import Options
from rocmtest.run.rerun_from import CacheFolder

#: These options would run something other than the tests of one tree on this machine.
_ONLY_FOR_RUN = ("--slurm", "--therock", "--extended", "--ci-mode", "--show-config-only")
_OUTPUT_FOLDER = "rocmtest"


def run_tests_of_tree(
    flags: Flags, typed: Flags, tree: Path, has_tag: bool, entry_point: EntryPoint, watch: Watch
) -> int:
    """Runs the tests. `typed` is `flags` without the preset's, and `has_tag` means a dashboard."""
    job = Job(flags, tree, testing_folder(tree))
    if has_tag:
        job.tag, job.group = _tag_of(tree)
    remove_old_results(job)
    ours, output = list(in_one_spelling(flags.ours)), job.testing / _OUTPUT_FOLDER
    watch.expect([f"--ctest={tree}", f"--output-dir={output}", *ours], Path.cwd(), entry_point.pyz)
    pace, request = pace_of(flags), request_of(flags, job.base, job.logs)
    if has_tag or not is_on(flags.last("--interactive-debug-mode") or "ON"):
        job.version = RealCTest(tree).version()
        request.variables = {"DART_TEST_FROM_DART": "1", "DASHBOARD_TEST_FROM_CTEST": job.version}
    request.variables = merged(flags.variables, request.variables)
    words = [*job.run_options(), *pace.options, *ours]
    options, places = parse_or_refuse(words), Places.of(words, entry_point.pyz)
    _refuse_unsupported_options(options, flags)
    launcher = [word for word in entry_point.launcher if word != "run"]
    options.launcher, options.pyz = [*launcher, "ctest"], entry_point.pyz
    options.arguments = words_to_repeat(typed, tree)
    options.suites, options.default_output = Path(os.path.abspath(places.suites)), output
    options.ctest_request, options.has_own_order = request, pace.seed is not None
    options.may_select_nothing = flags.may_find_no_tests
    door = CTestDoor(CacheFolder(places.cache), options, job, pace, request)
    return direct.run(options, door, watch)


def testing_folder(tree: Path) -> Path:
    """Returns the tree's Testing folder, or one in the cache for a read-only or shipped tree."""
    folders = [each for each in (tree / "Testing/Temporary", tree / "Testing") if each.exists()]
    if (tree / TESTFILE).is_file() and all(os.access(f, os.W_OK) for f in folders or [tree]):
        return tree / "Testing"
    return Settings.read().cache_dir / f"Testing-{zlib.crc32(os.fsencode(tree.resolve())):08x}"


def _tag_of(tree: Path) -> tuple[str, str]:
    """Returns the dashboard's tag and group, which the real ctest has just written or accepted."""
    path = tree / "Testing/TAG"
    lines = os.fsdecode(path.read_bytes()).splitlines() if path.is_file() else []
    if len(lines) < 2 or not lines[0]:
        raise SettingError(f"ctest did not start a dashboard, so {path} has no tag for Test.xml")
    return lines[0], lines[1]


def _refuse_unsupported_options(options: Options, flags: Flags) -> None:
    given = [flag for flag in _ONLY_FOR_RUN if vars(options).get(name_of(flag))]
    given += [f"--{kind}" for kind in options.named_kinds if kind != "ctest"]
    given += ["--ctest"] if len(options.ctest) > 1 else []
    if given:
        raise SettingError(f"{given[0]} is an option of `rocmtest run`, and not of this command")
    if "--out-of-date" in flags:
        raise SettingError("--out-of-date needs records that only the real ctest keeps")
