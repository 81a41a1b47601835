"""Watches a pytest session, so that its reports are right even if it dies or is refused."""

import sys
from collections.abc import Generator

import pytest

from rocmtest.errors import RocmtestError
from rocmtest.plugin import internals
from rocmtest.plugin.context import STATE, RunState, state_of
from rocmtest.plugin.early_devices import start_again_with_gpus, while_loading_conftests
from rocmtest.run.guarding import Watch, start_pytest_again
from rocmtest.run.python.own_view import has_a_driver


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """Starts the watch. This is the only hook that runs before the options can be refused."""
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
    """Begins before a conftest.py can start a thread or crash, unless one has loaded the plugin."""
    _begin(early_config, is_first=True)
    with while_loading_conftests(early_config):
        return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    _begin(config, is_first=False)
    internals.take_over_reruns(config)
    try:
        status = yield
    except pytest.UsageError as error:
        # Our own errors have nothing to do with hidden GPUs.
        if not isinstance(error.__cause__, RocmtestError | OSError):
            start_again_with_gpus(config)
        state_of(config).watch.end(pytest.ExitCode.USAGE_ERROR)
        raise
    state_of(config).watch.end(status)
    return status


def pytest_enter_pdb(config: pytest.Config) -> None:
    state_of(config).watch.allow_slow_stop()


def _begin(config: pytest.Config, *, is_first: bool) -> None:
    watch, given = state_of(config).watch, config.invocation_params
    has_gpus = bool(vars(config.option).get("rocmtest_gpu_pool")) or has_a_driver()
    is_main = not internals.is_worker(config)
    if is_main and watch.is_too_late(given.args, is_first=is_first, has_gpus=has_gpus):
        internals.stop_capturing(config)
        start_pytest_again(given.args, given.dir)
    _expect(config)


def _expect(config: pytest.Config) -> None:
    if not internals.is_worker(config):
        words = [*config.getini("addopts"), *map(str, config.invocation_params.args)]
        here, pyz = config.invocation_params.dir, config.getini("rocmtest_pyz")
        state_of(config).watch.expect(words, here, pyz)
