"""Everything that the command line, its preset and CTest's variables ask of the run."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rocmtest.cli._ctest.dashboard import FOR_DASHBOARDS
from rocmtest.cli._ctest.flags import Flags
from rocmtest.cli._ctest.selection import FILTERS, FIXTURE_FILTERS, LISTS
from rocmtest.errors import SettingError
from rocmtest.files import typed_path
from rocmtest.kinds.ctest.configuration import configuration_of, seconds_in
from rocmtest.kinds.ctest.testfiles import TESTFILE

_NOT_APPLIED = {
    "--test-load": "tests start regardless of the machine's load",
    "-F": "all tests run; --rerun-from finishes a run that was cut short",
    "--debug": "it shows ctest's internals; --debug-program opens a test in a debugger",
    "--show-line-numbers": "it shows ctest's internals",
}
#: `-D NAME=VALUE` changes these settings, which the Test step reads.
_DEFINITIONS = {
    "CTEST_SITE": "Site",
    "CTEST_BUILD_NAME": "BuildName",
    "CTEST_CHANGE_ID": "ChangeId",
    "CTEST_TEST_TIMEOUT": "TimeOut",
    "CTEST_LABELS_FOR_SUBPROJECTS": "LabelsForSubprojects",
}
#: A command that repeats one test keeps these.
_DECIDE_HOW_A_TEST_RUNS = (
    *("--preset", "--presets-file", "-C", "--timeout", "--overwrite", "--resource-spec-file"),
    *("--interactive-debug-mode", *FIXTURE_FILTERS),
)


@dataclass
class Job:
    #: The preset's flags come before those that were typed.
    flags: Flags
    tree: Path
    #: The tree's Testing folder, or one in the cache if the tree must not be written to.
    testing: Path
    #: The dashboard's tag and group, under -T Test.
    tag: str = ""
    group: str = ""
    #: This is the real ctest's version. It is looked up only if a dashboard or the tests need it.
    version: str = ""

    @property
    def base(self) -> Path:
        """Returns the folder from which relative paths start.

        ctest enters the tree before it opens most files. A shipped suite has no such folder, so
        there it is the current one.
        """
        return self.tree if (self.tree / TESTFILE).is_file() else Path.cwd()

    @property
    def logs(self) -> Path:
        return self.testing / "Temporary"

    def log(self, name: str) -> Path:
        return self.logs / (f"{name}_{self.tag}.log" if self.tag else f"{name}.log")

    @property
    def junit(self) -> Path | None:
        name = self.flags.last("--output-junit")
        return typed_path(self.base, name) if name else None

    @cached_property
    def configuration(self) -> dict[str, str]:
        settings = configuration_of(self.tree)
        for definition in self.flags.all("-D") if self.tag and self.has_ctest(4, 4) else ():
            name, _, value = definition.partition("=")
            if key := _DEFINITIONS.get(name.partition(":")[0]):
                settings[key] = value
        changes = (each.partition("=") for each in self.flags.all("--overwrite"))
        return settings | {key: value for key, _, value in changes}

    def has_ctest(self, *least: int) -> bool:
        """Says whether the real ctest has at least this version.

        Test.xml must name its build as that ctest does, or CDash shows two builds.
        """
        return not self.version or tuple(map(int, re.findall(r"\d+", self.version))) >= least

    @property
    def subprojects(self) -> set[str]:
        return set(filter(None, self.configuration.get("LabelsForSubprojects", "").split(";")))

    @property
    def is_verbose(self) -> bool:
        return "-V" in self.flags or "-VV" in self.flags

    def run_options(self) -> Iterator[str]:
        """Translates CTest's flags into the options of `rocmtest run`."""
        flags = self.flags
        yield f"--ctest={self.tree}"
        if config := flags.last("-C"):
            yield f"--ctest-config={config}"
        if timeout := self._timeout():
            yield f"--ctest-timeout={timeout}"
        if name := flags.last("--resource-spec-file"):
            yield f"--resource-spec-file={typed_path(self.base, name)}"
        if name := flags.last("-O"):
            yield f"--output-log={typed_path(Path.cwd(), name)}"
        if self.is_verbose or self.junit or self.tag:  # A test in a batch has no log of its own.
            yield "--show-output"

    def _timeout(self) -> float:
        try:
            given = float(self.flags.last("--timeout") or 0)
        except ValueError:
            raise SettingError("--timeout must be a number of seconds") from None
        return given if given > 0 else seconds_in(self.configuration.get("TimeOut", ""))

    def warnings(self) -> Iterator[str]:
        """Yields a warning for each flag that has no effect."""
        flags = self.flags
        for flag in filter(flags.__contains__, _NOT_APPLIED):
            yield f"{flag} is not applied: {_NOT_APPLIED[flag]}"
        for flag in () if self.tag else dict(flags.only(*FOR_DASHBOARDS, "--source-dir", "-D")):
            yield f"{flag} has no effect without -T or a mode for -D"
        if "--schedule-random-seed" in flags and "--schedule-random" not in flags:
            yield "--schedule-random-seed has no effect without --schedule-random"
        if self.configuration.get("TestLoad", "").strip("0"):
            yield f"The tree's TestLoad is not applied: {_NOT_APPLIED['--test-load']}"
        for word in flags.stray:
            yield f"{word!r} belongs to no flag, and is ignored as it is by CTest"


def words_to_repeat(typed: Flags, tree: Path) -> list[str]:
    """Returns the arguments that repeat one test without overwriting this run's files."""
    filters = () if "--rerun-failed" in typed else (*FILTERS, *LISTS)  # They override a preset's.
    kept = (f"{flag}={value}" for flag, value in typed.only(*_DECIDE_HOW_A_TEST_RUNS, *filters))
    words = [f"--test-dir={tree}", *typed.ours, *kept]
    return [*words, "--", *typed.for_tests] if typed.for_tests else words
