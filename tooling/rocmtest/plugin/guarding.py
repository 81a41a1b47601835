"""Puts a pytest session under a watch, so that it stays truthful when it dies or is refused."""

import os
import sys
from collections.abc import Generator

import pytest

from rocmtest.plugin import internals
from rocmtest.plugin.context import STATE, RunState, state_of
from rocmtest.process import guard
from rocmtest.run.guarding import Watch

#: It is set for a command that was started again so that this plugin loads first.
_RESTARTED = "ROCMTEST_RESTARTED"


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """This is the one hook that comes before the options can be refused."""
    config = pluginmanager.get_plugin("pytestconfig")
    assert isinstance(config, pytest.Config)
    given = [each for each in config.invocation_params.plugins or () if isinstance(each, Watch)]
    watch = given[0] if given else Watch()
    if not given:
        config.add_cleanup(watch.close)

    def note_refusal() -> None:
        if sys.exc_info()[1]:
            _expect(config)
            watch.end(pytest.ExitCode.USAGE_ERROR)

    config.stash[STATE] = RunState(config, watch)
    config.add_cleanup(note_refusal)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    """This is before a conftest.py can start a thread or crash, unless one of them loads us."""
    _begin(early_config, is_first=True)
    return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    _begin(config, is_first=False)
    internals.take_over_reruns(config)
    try:
        status = yield
    except pytest.UsageError:
        state_of(config).watch.end(pytest.ExitCode.USAGE_ERROR)
        raise
    state_of(config).watch.end(status)
    return status


def pytest_enter_pdb(config: pytest.Config) -> None:
    state_of(config).watch.allow_slow_stop()


def _begin(config: pytest.Config, *, is_first: bool) -> None:
    """A program of the user's that calls `pytest.main` must not be forked."""
    program = sys.argv[0].removesuffix(f"{os.sep}__main__.py")
    is_pytest = os.path.basename(program).removesuffix(".exe") in ("pytest", "py.test")
    is_the_command = is_pytest and list(config.invocation_params.args) == sys.argv[1:]
    if is_the_command and state_of(config).watch.is_outermost and not internals.is_worker(config):
        was_restarted = os.environ.pop(_RESTARTED, None)
        if not guard.start(is_first=is_first) and not (is_first or was_restarted):
            _start_again(config)
    _expect(config)


def _start_again(config: pytest.Config) -> None:
    """A conftest.py has loaded us too late for a warden, without which `exit(0)` would pass."""
    internals.stop_capturing(config)
    os.chdir(config.invocation_params.dir)
    python = sys.orig_argv[1 : len(sys.orig_argv) - len(config.invocation_params.args)]
    arguments = ["-p", "rocmtest.plugin", *map(str, config.invocation_params.args)]
    guard.start_again([sys.executable, *python, *arguments], {**os.environ, _RESTARTED: "1"})


def _expect(config: pytest.Config) -> None:
    if not internals.is_worker(config):
        words = [*config.getini("addopts"), *map(str, config.invocation_params.args)]
        here, pyz = config.invocation_params.dir, config.getini("rocmtest_pyz")
        state_of(config).watch.expect(words, here, pyz)
