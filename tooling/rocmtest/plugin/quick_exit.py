"""Under xdist, shortens the exit of each process, which the end of the run waits for."""

import gc

import pytest

from rocmtest.plugin.context import is_worker


class _AtFirstTest:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_runtest_logstart(self) -> None:
        self._config.pluginmanager.unregister(self)
        # pytest collects garbage several times as it exits. What start-up made is none.
        gc.freeze()


def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if is_worker(config) or config.pluginmanager.has_plugin("dsession"):
        config.pluginmanager.register(_AtFirstTest(config))
