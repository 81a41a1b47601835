"""What the user asked of a run, through either door."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.config.rules import AUTO
from rocmtest.distribute.shards import MOST_SHARDS, parse_shard
from rocmtest.errors import SettingError
from rocmtest.files import typed_path
from rocmtest.kinds.registry import KINDS
from rocmtest.process.conventions import require_linux, split_words
from rocmtest.process.own_variables import changed_variables
from rocmtest.reports.junit import JUnitFile
from rocmtest.run.option_table import EMULATED_SCALE, name_of
from rocmtest.run.requirements import parse_required
from rocmtest.system.emulator import emulator_in

if TYPE_CHECKING:
    from rocmtest.config.therock import TheRockJob
    from rocmtest.kinds.ctest.request import Request

_MOST_TESTS = 10_000
_MOST_ROUNDS = 10**9


class Options(argparse.Namespace):
    """The options of a run. Each option of the table is also an attribute, named after its flag."""

    #: The user's relative paths start from this folder.
    here: Path
    #: The command that starts another run in the same way, and the arguments that this one got.
    launcher: Sequence[str] = ()
    arguments: Sequence[str] = ()
    #: `paths` are the paths and ids among those arguments. `sources` are the files and folders that
    #: they resolve to.
    paths: Sequence[str] = ()
    sources: Sequence[str] = ()
    pyz: str = ""
    #: The folder whose tests can be named by their ids from anywhere, if the run has one.
    suites: Path | None = None
    #: How many tests run at once. With 0 they run one by one, in their order.
    slots: int = 0
    keyword: str = ""
    markexpr: str = ""
    lf: bool = False
    maxfail: int = 0
    reruns: int = 0
    #: The limit on all the reruns of the run together.
    most_reruns: int | None = None
    #: After more deaths of workers than this, no further Python test starts.
    most_restarts: int | None = None
    verbose: int = 0
    quiet: int = 0
    xmlpath: str | None = None
    junit_suite: str = "rocmtest"
    junit_prefix: str = ""
    #: False if the run only looks at the tests, and so leaves the output folder alone.
    runs_tests: bool = True
    collectonly: bool = False
    #: An xdist worker leaves the journal and the reports to its controller.
    is_worker: bool = False
    #: Under `--dist each`, several workers run one test at once, and each needs its own folder.
    folder_suffix: str = ""
    #: Whether a failure is shown with more than its one line.
    shows_details: bool = True
    #: Whether the user has chosen an order, which remembered durations must not override.
    has_own_order: bool = False
    #: False if the tests need none of our programs.
    needs_tree: bool = True
    #: This is true if the run is about our suites or a project's, which `rocmtest build` builds.
    has_built_suites: bool = True
    #: This is true if the run has only the user's CTest trees. A nearby rocmtest build is then
    #: ignored.
    only_ctest_trees: bool = False
    #: `rocmtest ctest` sets these three: its request to the CTest kind, the default output folder,
    #: and whether a run without tests passes.
    ctest_request: "Request | None" = None
    default_output: Path | None = None
    may_select_nothing: bool = False
    #: `prepare` derives these from the flags.
    required: frozenset[str] = frozenset()
    required_gpus: int = 0
    therock_job: "TheRockJob | None" = None

    @property
    def keeps_records(self) -> bool:
        return self.runs_tests and not self.is_worker

    @property
    def is_parallel(self) -> bool:
        return self.slots > 0

    @property
    def starts_longest_first(self) -> bool:
        return self.is_parallel and not self.has_own_order

    @property
    def is_repeating(self) -> bool:
        return self.repeat is not None or self.repeat_for is not None

    @property
    def most_rounds(self) -> int:
        return self.repeat or (_MOST_ROUNDS if self.is_repeating else 1)

    @property
    def most_seconds(self) -> float:
        """Returns the time after which no new round starts."""
        return math.inf if self.repeat_for is None else float(self.repeat_for)

    @property
    def own_shard(self) -> tuple[int, int] | None:
        return None if self.shard is None else parse_shard(self.shard)

    @property
    def named_kinds(self) -> list[str]:
        """Returns the kinds whose tests the user has named, as with --ctest."""
        return [name for name, kind in KINDS.items() if kind.NAMED_BY and vars(self)[kind.NAMED_BY]]

    @property
    def junit(self) -> JUnitFile | None:
        path = self.xmlpath and junit_path(self.xmlpath, self.here)
        return JUnitFile(path, self.junit_suite, self.junit_prefix) if path else None

    def path(self, typed: str | Path) -> Path:
        return typed_path(self.here, typed)

    def label_expressions(self, flag: str) -> list[re.Pattern[bytes]]:
        from rocmtest.kinds.ctest.regex import compile_regex

        try:
            return [compile_regex(pattern) for pattern in vars(self)[name_of(flag)] if pattern]
        except ValueError as error:
            raise SettingError(f"{flag} takes a CMake regular expression, but {error}") from error


def junit_path(name: str, here: Path) -> Path:
    """Reads the path of --junit-xml in the same way as pytest."""
    return typed_path(here, os.path.expandvars(name))


def words_of(flag: str, text: str) -> list[str]:
    try:
        return split_words(text)
    except ValueError as error:
        raise SettingError(f"{flag} cannot be split into words: {error}") from error


def prepare(options: Options, resources: ExitStack) -> None:
    """Refuses invalid options, and fills in what one option implies for another."""
    wanted = {"--slurm": options.slurm, "--emulate": options.emulate}
    wanted |= {"--debug": options.debug_program, "TEST_EMULATOR": os.environ.get("TEST_EMULATOR")}
    for name in filter(wanted.get, wanted):
        require_linux(name)
    options.required, options.required_gpus = parse_required(options.require)
    _apply_modes(options)
    _check_values(options)
    if options.therock:
        _take_job_from_therock(options, resources)


def _apply_modes(options: Options) -> None:
    if options.gtest_batch is None:
        options.gtest_batch = options.batch
    if options.timeout_scale is None:
        options.timeout_scale = (
            EMULATED_SCALE if options.emulate or emulator_in(os.environ) else 1.0
        )
    if options.tests_per_gpu is None:
        # Every program builds emulated devices of its own.
        options.tests_per_gpu = _MOST_TESTS if options.emulate else 1
    if options.show_config_only:
        options.show_config, options.collectonly, options.runs_tests = True, True, False
    if options.ci_mode:
        options.show_config = options.show_output_on_subtest_fail = True
        options.output_log, options.verbose = options.output_log or "none", options.verbose or 1


def _check_values(options: Options) -> None:
    if not 0 < options.timeout_scale <= 1000:
        raise SettingError("--timeout-scale must be above 0 and at most 1000")
    if not 0 <= (options.ctest_timeout or 0) < math.inf:
        raise SettingError("--ctest-timeout must be a number of seconds, or 0 for no limit")
    limits = dict.fromkeys(["--tests-per-gpu", "--heavy-slots", "--gpus"], _MOST_TESTS)
    for flag, most in (limits | {"--repeat": _MOST_ROUNDS, "--slurm": MOST_SHARDS}).items():
        if (value := vars(options)[name_of(flag)]) is not None and not 1 <= value <= most:
            raise SettingError(f"{flag} must be from 1 to {most}")
    if options.slots > _MOST_TESTS:
        raise SettingError(f"-n must be at most {_MOST_TESTS}")
    words_of("--gpu-probe", options.gpu_probe or "")
    words_of("--wrapper", options.wrapper)
    options.label_expressions("--label")
    options.label_expressions("--exclude-label")
    if options.slurm is not None and options.shard is not None:
        raise SettingError("--slurm does its own sharding; leave out --shard")
    if options.own_shard and options.each_gpu:
        raise SettingError("--each-gpu tests one machine, and cannot be split by --shard")


def _take_job_from_therock(options: Options, resources: ExitStack) -> None:
    """Fills in the options from TheRock's variables. The user's own flags take precedence."""
    from rocmtest.config.therock import TheRockJob

    job = options.therock_job = TheRockJob.read(os.environ)
    options.ctest = options.ctest or [str(job.tests_folder())]
    given = {
        "shard": job.shard,
        "tier": job.label,
        "gtest_batch": AUTO,
        "ctest_timeout": job.timeout,
    }
    vars(options).update({name: given[name] for name in given if vars(options)[name] is None})
    # A program that we run whole would otherwise leave out cases that no other shard has.
    unset = dict.fromkeys(["GTEST_SHARD_INDEX", "GTEST_TOTAL_SHARDS"])
    resources.enter_context(changed_variables({**job.variables(os.environ), **unset}))
