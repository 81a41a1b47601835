"""What keeps a run truthful when it dies or is refused. See `process.guard`."""

import os
import sys
from collections.abc import Generator

import pytest

from rocmtest.plugin.internals import is_worker
from rocmtest.process import guard
from rocmtest.process.warden import Will

#: Set once this run's own reports are on their way.
REPORTING = pytest.StashKey[bool]()
#: A test may start another run in this process, which must not speak for the outer one.
_running: list[pytest.Config] = []


def leave_will(config: pytest.Config, will: Will) -> None:
    if _running == [config]:
        guard.leave_will(will)


def ask_for_patience(config: pytest.Config) -> None:
    if _running == [config]:
        guard.ask_for_patience()


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The one hook that comes before the options can be refused."""
    config = pluginmanager.get_plugin("pytestconfig")
    assert isinstance(config, pytest.Config)

    def remove_old_reports() -> None:
        refused = isinstance(sys.exc_info()[1], pytest.UsageError)
        if refused and REPORTING not in config.stash and not is_worker(config):
            from rocmtest.distribute.old_reports import remove_those_of

            words = [*config.getini("addopts"), *map(str, config.invocation_params.args)]
            remove_those_of(words, config.invocation_params.dir, config.getini("rocmtest_pyz"))

    config.add_cleanup(remove_old_reports)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests() -> Generator[None]:
    """Before a conftest.py can start a thread, unless it is one of those that loads us."""
    _guard_plain_pytest()
    return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    _guard_plain_pytest()
    _running.append(config)
    status: int | None = None
    try:
        status = yield
        return status
    except pytest.UsageError:
        status = pytest.ExitCode.USAGE_ERROR
        raise
    finally:
        _running.remove(config)
        if status is not None and not _running:
            guard.end_with(status)


def pytest_enter_pdb(config: pytest.Config) -> None:
    ask_for_patience(config)


def _guard_plain_pytest() -> None:
    """A program of the user's that calls `pytest.main` must not be forked."""
    program = sys.argv[0].removesuffix(f"{os.sep}__main__.py")
    if os.path.basename(program) in ("pytest", "py.test") and not _running:
        guard.start()
