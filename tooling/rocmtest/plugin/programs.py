"""Runs a test's programs in that test's own folder, and keeps or removes the folder."""

import os
import shlex
from collections.abc import Generator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Protocol

import pytest

from rocmtest import process
from rocmtest.files import remove
from rocmtest.plugin.context import context_of
from rocmtest.plugin.output import folder_name, output_root
from rocmtest.process.replay import command_line

__all__ = ["RunProgram", "run_program", "test_output_dir"]

DEFAULT_TIMEOUT = 300.0
_TEMPORARY = ".test-tmp"
Command = Sequence[str | os.PathLike[str]]


class Programs:
    """What one attempt at one test has run."""

    def __init__(self, item: pytest.Item, attempt: int) -> None:
        self.item = item
        self.attempt = attempt
        self.finished: list[process.Finished] = []
        self.failed = False
        #: What was linked into the folder while its programs ran.
        self.links: Sequence[Path] = ()
        #: Set for every program, even one that inherits nothing.
        self.variables = {"ROCPROFSYS_MONOCHROME": "ON"} if item.config.option.monochrome else {}

    @cached_property
    def folder(self) -> Path:
        """The working folder, emptied on first use. A rerun leaves the failed attempt's alone."""
        suffix = f".attempt{self.attempt}" if self.attempt > 1 else ""
        folder = output_root(self.item.config) / (folder_name(self.item) + suffix)
        # What has the same name but no temporary folder of ours in it is the user's.
        while os.path.lexists(folder) and not (folder / _TEMPORARY).is_dir():
            folder = folder.with_name(folder.name + "+")
        temporary = folder / _TEMPORARY
        if temporary.is_symlink():
            temporary.unlink()
        temporary.mkdir(parents=True, exist_ok=True)
        # Emptied in place: removing a folder costs as much as starting a short program.
        for path in [*folder.iterdir(), *temporary.iterdir()]:
            if path != temporary:
                remove(path)
        return folder

    @property
    def has_folder(self) -> bool:
        return "folder" in vars(self)

    def time_limit(self, default: float = DEFAULT_TIMEOUT) -> float:
        """The test's `timeout` marker, if it has one."""
        marker = self.item.get_closest_marker("timeout")
        given = [*marker.args, *map(marker.kwargs.get, ("seconds", "timeout"))] if marker else []
        return float(next(filter(None, given), default))

    def run(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        inherit: bool = True,
        timeout: float | None = None,
        cwd: Path | None = None,
    ) -> process.Finished:
        """`env` goes on top of our own environment, or without `inherit` replaces it."""
        cwd = cwd or self.folder
        private = {"TMPDIR": str(self.folder / _TEMPORARY), "PWD": str(cwd)}
        number = f"-{len(self.finished) + 1}" if self.finished else ""
        finished = process.run(
            command,
            log=self.folder / f"output{number}.log",
            timeout=(timeout or self.time_limit()) * self.item.config.option.timeout_scale,
            cwd=cwd,
            env={**(os.environ if inherit else {}), **private, **self.variables, **(env or {})},
        )
        self.finished.append(finished)
        return finished

    def transcript(self) -> str:
        ambient, parts = context_of(self.item.config).settings.environ, []
        for finished in self.finished:
            parts.append(f"$ cd {shlex.quote(str(finished.cwd))}")
            parts.append(f"$ {command_line(finished, ambient, brief=True)}")
            if finished.log.path.is_file():
                parts.append(finished.log.excerpt().rstrip("\n"))
            parts.append(f"[{finished.ending}; it ran for {finished.seconds:.2f} s]")
        return "\n".join(parts)


_PROGRAMS = pytest.StashKey[Programs]()


def programs_of(item: pytest.Item) -> Programs:
    return item.stash[_PROGRAMS]


class RunProgram(Protocol):
    def __call__(
        self,
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        check: bool = True,
    ) -> process.Finished: ...


@pytest.fixture
def run_program(request: pytest.FixtureRequest) -> RunProgram:
    """Runs a command in the test's folder. A timeout fails; so does a bad exit, with `check`."""

    def run(
        command: Command,
        *,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        check: bool = True,
    ) -> process.Finished:
        __tracebackhide__ = True
        finished = programs_of(request.node).run(command, env=env, timeout=timeout)
        if finished.timed_out or (check and not finished.ok):
            pytest.fail(f"{finished.command_line} {finished.ending}")
        return finished

    return run


@pytest.fixture
def test_output_dir(request: pytest.FixtureRequest) -> Path:
    """The test's own folder, empty at first, where its programs run."""
    return programs_of(request.node).folder


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("rocmtest").addoption(
        "--timeout-scale", type=float, default=1.0, metavar="X", help="multiply every timeout by X"
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "timeout(seconds): the limit for each program it runs")
    if not 0 < config.option.timeout_scale <= 1000:
        raise pytest.UsageError("--timeout-scale must be above 0 and at most 1000")


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None]:
    before = item.stash.get(_PROGRAMS, None)
    item.stash[_PROGRAMS] = Programs(item, before.attempt + 1 if before else 1)
    yield


def finish_attempt(item: pytest.Item) -> None:
    programs = programs_of(item)
    keep = programs.failed or context_of(item.config).settings.keep_test_output
    if programs.has_folder and not keep:
        remove(programs.folder)
    programs.finished.clear()
