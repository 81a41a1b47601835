"""Holds the state of the run that belongs to a pytest session."""

import contextlib
import pickle
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import pytest

from rocmtest.config.settings import Settings
from rocmtest.errors import RocmtestError
from rocmtest.plugin.internals import is_worker, worker_input
from rocmtest.plugin.options import read_options
from rocmtest.run.catalog import Catalog
from rocmtest.run.context import Context
from rocmtest.run.events import Listener
from rocmtest.run.guarding import Watch
from rocmtest.run.opening import open_context, prepare_process
from rocmtest.run.options import Options, prepare
from rocmtest.run.python.collector import Collector
from rocmtest.run.python.link import Launcher
from rocmtest.run.python.own_view import OwnView
from rocmtest.run.stages import Stages
from rocmtest.workspace.tree import with_rocm_of

__all__ = ["Context", "context_of"]


class RunState:
    def __init__(self, config: pytest.Config, watch: Watch) -> None:
        self._config, self.watch = config, watch
        self.resources = contextlib.ExitStack()
        config.add_cleanup(self.resources.close)
        #: This is None before the session starts, and in a worker that takes its orders from the
        #: run.
        self.stages: Stages | None = None
        #: This passes an event on to the run, from whichever process the tests are in.
        self.publish: Listener = lambda event: None
        self.view = OwnView(self.resources)
        #: The launcher is set once there is a worker. The other two are set if a worker has
        #: collected the Python tests.
        self.launcher: Launcher | None = None
        self.collector: Collector | None = None
        self.found: Any = None
        #: If the user has an xdist scheduler, this maps a test's id to the name of its group.
        self.scope_of: Callable[[str], str] | None = None

    @cached_property
    def options(self) -> Options:
        options = read_options(self._config)
        with refusing():
            prepare(options, self.resources)
        return options

    @cached_property
    def context(self) -> Context:
        with refusing(), self.view.as_the_user_had_it():
            if not is_worker(self._config):
                return open_context(self.options, self.resources, self.watch)
            prepare_process()
            subject, machine, output, gpus, rerun = from_controller(self._config, "context")
            # A worker's own variables show only its lease, so the controller's are used.
            environ = from_controller(self._config, "environ")
            settings = with_rocm_of(subject.tree, Settings.read(environ))
        context = Context(self.options, settings, subject, machine, output, self.resources)
        context.gpus, context.rerun = gpus, rerun
        return context

    @cached_property
    def catalog(self) -> Catalog:
        with refusing():
            return self.stages.catalog if self.stages else Catalog(self.context)


STATE = pytest.StashKey[RunState]()


def state_of(config: pytest.Config) -> RunState:
    return config.stash[STATE]


def context_of(config: pytest.Config) -> Context:
    return config.stash[STATE].context


def run_without_tree(config: pytest.Config) -> None:
    """Call this from `pytest_configure` when the tests need none of our programs."""
    state_of(config).options.needs_tree = False


@contextlib.contextmanager
def refusing() -> Iterator[None]:
    """Turns our errors into pytest's usage errors."""
    try:
        yield
    except (RocmtestError, OSError) as error:
        raise pytest.UsageError(str(error)) from error


def from_controller(config: pytest.Config, key: str) -> Any:
    """Returns what the controller passed to `send_to_worker`, or None outside a worker."""
    sent = worker_input(config).get(f"rocmtest.{key}")
    return sent and pickle.loads(sent)


def send_to_worker(node: Any, key: str, value: object) -> None:
    node.workerinput[f"rocmtest.{key}"] = pickle.dumps(value)
