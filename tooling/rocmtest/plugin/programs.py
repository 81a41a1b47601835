"""The fixtures with which a Python test runs programs, in that test's own sandbox."""

import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Protocol

import pytest

from rocmtest import process
from rocmtest.kinds.programs import path_of_built
from rocmtest.plugin.attempt import sandbox_of
from rocmtest.plugin.context import context_of
from rocmtest.process.runner import Command
from rocmtest.run.races import race_in
from rocmtest.workspace.outdated import why_command_is_outdated

__all__ = ["RunProgram", "run_program", "test_output_dir"]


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
        root = context_of(request.config).tree.root
        command = [str(word) if isinstance(word, int | float) else word for word in command]
        if command and (fault := why_command_is_outdated(root, command[0])):
            # An xfail must not count this as the test's own failure.
            sandbox_of(request.node).was_used = True
            pytest.fail(fault)
        finished = sandbox_of(request.node).run(command, env=env, timeout=timeout)
        if finished.timed_out or (check and not finished.ok):
            pytest.fail(f"{finished.command_line} {finished.ending}")
        if race := race_in(context_of(request.config), [finished]):
            pytest.fail(race)
        return finished

    return run


@pytest.fixture
def test_output_dir(request: pytest.FixtureRequest) -> Path:
    """The test's own folder, empty at first, where its programs run."""
    return sandbox_of(request.node).folder


@pytest.fixture(scope="session")
def built_program(pytestconfig: pytest.Config) -> Callable[[str], Path]:
    """Returns the path of a program from rocmtest_add_program, in the tree or prefix under test."""
    return functools.partial(path_of_built, context_of(pytestconfig).tree)
