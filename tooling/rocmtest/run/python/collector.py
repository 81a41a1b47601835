"""The worker that collects for a run, so that the main process never imports a test's module.

A module may open the GPU while it is imported, and its process then holds the GPU until it exits.
"""

from collections.abc import Sequence
from typing import Any

from rocmtest.run.context import Context
from rocmtest.run.python.birth import variables_for, with_free_port
from rocmtest.run.python.death import Death
from rocmtest.run.python.link import Launcher
from rocmtest.run.python.worker import Stopped, Worker


class Collector:
    def __init__(
        self, context: Context, launcher: Launcher, env: Sequence[tuple[str, str]]
    ) -> None:
        """Starts the worker. `env` has the variables that the config file gives to every test."""
        self._launcher, self._env = launcher, tuple(env)
        self.variables = with_free_port(variables_for(context, None, env, 0), ())
        self.worker = Worker(context, launcher, self.variables)
        context.resources.callback(self.worker.interrupt)
        #: This is true if some module was imported with variables of its own.
        self.had_other_variables = False

    def collect(self) -> Any:
        """Returns the tests that the worker has found, or None if it died."""
        try:
            ready = self.worker.start(None, lambda action: action())
        except Stopped as stopped:
            self.worker.interrupt()
            assert stopped.stop_the_run
            stopped.stop_the_run()
            ready = None
        self.worker.link.show_the_rest(with_errors=True)
        if isinstance(ready, Death):
            name = self.worker.link.name
            self._launcher.report_fault(name, ready.described(name, "while it collected the tests"))
            return None
        return ready and ready.found

    def can_serve(self, env: Sequence[tuple[str, str]]) -> bool:
        """Says whether the collector can go on as the worker of tests that have these variables."""
        has_gpu = any("{gpu}" in value for _, value in env)
        return env == self._env and not (has_gpu or self.had_other_variables or self.worker.is_gone)

    def dismiss(self) -> None:
        if not self.worker.is_gone:
            self.worker.close()
            self.worker.link.show_the_rest(with_errors=False)
