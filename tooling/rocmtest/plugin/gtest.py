"""Collects each case of a GoogleTest program as a pytest item that runs in a process of its own."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.kinds.gtest.programs import (
    NO_GOOGLETEST,
    TIMEOUT_SECONDS,
    Program,
    named_by_user,
    registered_in,
)
from rocmtest.model import Outcome
from rocmtest.plugin.context import context_of, run_without_tree
from rocmtest.plugin.programs import programs_of
from rocmtest.plugin.requirements import skip_missing
from rocmtest.workspace.sources import suites_folder

if TYPE_CHECKING:
    from rocmtest.kinds.gtest.listing import Case

__all__: list[str] = []

_ANCHOR = "test_gtest.py"
_NAMED = pytest.StashKey["list[Program]"]()


class GTestPrograms:
    """An instance in a test module stands for all the GoogleTest programs."""


class _Item(pytest.Item):
    def reportinfo(self) -> tuple[str, int, str]:
        return str(self.path), 0, self.nodeid.partition("::")[2].replace("::", " ")


class GTestItem(_Item):
    def __init__(self, *, program: Program, case: Case, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.program, self.case = program, case
        if case.disabled and not self.config.option.gtest_run_disabled:
            self.add_marker(pytest.mark.skip("DISABLED_ in GoogleTest; see --gtest-run-disabled"))
        for marker in program.markers:
            name, _, number = marker.partition("=")
            self.add_marker(getattr(pytest.mark, name).with_args(*map(int, number.split())))
        if program.timeout:
            self.add_marker(pytest.mark.timeout(program.timeout))

    def runtest(self) -> None:
        from rocmtest.kinds.gtest.report import judge, read_report

        programs = programs_of(self)
        report = programs.folder / "gtest-report.xml"
        finished = programs.run(
            self.program.command(report, *self.case.flags),
            env=self.program.variables(context_of(self.config).settings.environ),
            timeout=programs.time_limit(TIMEOUT_SECONDS),
        )
        verdict = judge(self.case.name, read_report(report), finished)
        reported = dict(verdict.properties)  # which replace those of an earlier attempt
        self.user_properties[:] = (dict(self.user_properties) | reported).items()
        if verdict.outcome is Outcome.SKIPPED:
            raise pytest.skip.Exception(verdict.reason, _use_item_location=True)
        if verdict.outcome is not Outcome.PASSED:
            where = f"\nwhere {self.case.parameters}" if self.case.parameters else ""
            pytest.fail(verdict.reason + where, pytrace=False)


class UnlistedItem(_Item):
    """Stands for the cases of a registered program that cannot be listed.

    An error in collection would keep every other suite from running.
    """

    def __init__(self, *, fault: str | None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.fault = fault

    def setup(self) -> None:
        if self.fault:
            pytest.fail(self.fault, pytrace=False)

    def runtest(self) -> None:
        skip_missing("gtest", NO_GOOGLETEST)


class ProgramCollector(pytest.Collector):
    def __init__(self, *, program: Program, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.program = program
        self.add_marker("gtest")

    def collect(self) -> Iterator[pytest.Item]:
        from rocmtest.kinds.gtest.listing import list_cases

        program, config = self.program, self.config
        if program.path is None:
            yield UnlistedItem.from_parent(self, name="cases", fault=None)
            return
        try:
            inherited = context_of(config).settings.environ
            cases = list_cases(program, inherited, config.option.timeout_scale)
        except RocmtestError as error:
            if config.option.gtest or config.option.collectonly:
                raise self.CollectError(str(error)) from error
            yield UnlistedItem.from_parent(self, name="cases", fault=str(error))
            return
        for marker in program.markers:
            _declare(marker.partition("=")[0], config)
        for case in cases:
            yield GTestItem.from_parent(self, name=case.name, program=program, case=case)


def _declare(marker: str, config: pytest.Config) -> None:
    if not any(line.split(":")[0].split("(")[0] == marker for line in config.getini("markers")):
        config.addinivalue_line("markers", f"{marker}: given to rocmtest_add_gtest")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("rocmtest")
    group.addoption(
        "--gtest",
        action="append",
        default=[],
        metavar="PATH",
        help="run the cases of this GoogleTest program in place of the suites; may be repeated",
    )
    group.addoption(
        "--gtest-arg",
        action="append",
        default=[],
        metavar="WORD",
        help="an argument for the --gtest programs, as in --gtest-arg=--size=4; may be repeated",
    )
    group.addoption(
        "--gtest-run-disabled", action="store_true", help="also run GoogleTest's DISABLED_ cases"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "gtest: a case of a GoogleTest program")
    option = config.option
    if not option.gtest:
        if option.gtest_arg:
            raise pytest.UsageError("--gtest-arg needs --gtest")
        return
    here = config.invocation_params.dir
    try:
        config.stash[_NAMED] = named_by_user(option.gtest, option.gtest_arg, here)
        config.args = _with_anchor(config.args if option.file_or_dir else [], here)
    except RocmtestError as error:
        raise pytest.UsageError(str(error)) from error
    run_without_tree(config)


def _with_anchor(paths: list[str], here: Path) -> list[str]:
    """A folder of suites narrows to its anchor. Other paths that the user named stay."""
    paths = [str(Path(p, _ANCHOR)) if (here / p / _ANCHOR).is_file() else p for p in paths]
    if any(Path(path.partition("::")[0]).name == _ANCHOR for path in paths):
        return paths
    return [str(suites_folder(Settings.read()) / _ANCHOR), *paths]


def pytest_pycollect_makeitem(
    collector: pytest.Collector, obj: object
) -> list[ProgramCollector] | None:
    if not isinstance(obj, GTestPrograms):
        return None
    config = collector.config
    try:
        programs = config.stash.get(_NAMED, []) or registered_in(context_of(config).tree)
    except RocmtestError as error:
        raise collector.CollectError(str(error)) from error
    return [ProgramCollector.from_parent(collector, name=p.name, program=p) for p in programs]
