"""What keeps a run truthful when it dies or is refused. See `process.guard`."""

import functools
import os
import sys
from collections.abc import Callable, Generator

import pytest

from rocmtest.distribute.old_reports import remove_those_of
from rocmtest.plugin.internals import is_worker
from rocmtest.process import guard
from rocmtest.process.warden import Will

#: Set once the earlier run's reports have made way.
_REPLACED = pytest.StashKey[bool]()
_UNGUARDED = pytest.StashKey[bool]()
#: A test may start another run in this process, which must not speak for the outer one.
_running: list[pytest.Config] = []


def leave_will(config: pytest.Config, will: Will) -> None:
    if _running == [config]:
        guard.leave_will(will)


def ask_for_patience(config: pytest.Config) -> None:
    if _running == [config]:
        guard.ask_for_patience()


def note_reports_written(config: pytest.Config, status: int) -> None:
    if _running == [config]:
        guard.end_with(status)


def note_old_reports_gone(config: pytest.Config) -> None:
    config.stash[_REPLACED] = True
    if _running == [config]:
        guard.leave_chore(None)


def cautions(config: pytest.Config) -> list[str]:
    if not config.stash.get(_UNGUARDED, False):
        return []
    return [
        f"{guard.WHY_NONE}, so nothing will notice if native code ends this run or it is killed; "
        "load the plugin first, with -p rocmtest.plugin"
    ]


def pytest_addoption(pluginmanager: pytest.PytestPluginManager) -> None:
    """The one hook that comes before the options can be refused."""
    config = pluginmanager.get_plugin("pytestconfig")
    assert isinstance(config, pytest.Config)

    def remove_old_reports() -> None:
        if sys.exc_info()[1] and _REPLACED not in config.stash and not is_worker(config):
            _removal(config)()

    config.add_cleanup(remove_old_reports)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> Generator[None]:
    """Before a conftest.py can start a thread or crash, unless it is one of those that loads us."""
    _begin(early_config, is_first=True)
    return (yield)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    _begin(config, is_first=False)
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
        if status and _REPLACED not in config.stash and not is_worker(config):
            _removal(config)()
        if status is not None and not _running:
            guard.end_with(status)


def pytest_enter_pdb(config: pytest.Config) -> None:
    ask_for_patience(config)


def _begin(config: pytest.Config, *, is_first: bool) -> None:
    """A program of the user's that calls `pytest.main` must not be forked."""
    if _running or is_worker(config):
        return
    program = sys.argv[0].removesuffix(f"{os.sep}__main__.py")
    is_outermost = list(config.invocation_params.args) == sys.argv[1:]  # not pytester's
    if os.path.basename(program).removesuffix(".exe") in ("pytest", "py.test") and is_outermost:
        config.stash[_UNGUARDED] = not guard.start(is_first=is_first)
    guard.leave_chore(_removal(config))


def _removal(config: pytest.Config) -> Callable[[], None]:
    words = [*config.getini("addopts"), *map(str, config.invocation_params.args)]
    here, pyz = config.invocation_params.dir, config.getini("rocmtest_pyz")
    return functools.partial(remove_those_of, words, here, pyz)
