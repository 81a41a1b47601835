"""Decides which GPUs the main process sees while it imports the first conftest.py files.

A conftest.py may open a GPU, which the process would hold until it exits. The GPUs are therefore
hidden. If the run then fails to start, the command starts again with the GPUs visible.
"""

import contextlib
import os
import re
import sys
from collections.abc import Iterator

import pytest

from rocmtest.plugin import internals
from rocmtest.plugin.context import state_of
from rocmtest.plugin.placement import why_in_this_process
from rocmtest.run.python import inside
from rocmtest.run.python.own_view import has_a_driver

#: This is set for a command that was started again because a conftest.py needs to see a GPU.
_NEEDS_A_GPU = "ROCMTEST_CONFTEST_NEEDS_GPU"


def _number_of_xdists_worker(config: pytest.Config) -> int | None:
    """Returns an xdist worker's number, which pytest learns only after the first conftest.py."""
    name = os.environ.get("PYTEST_XDIST_WORKER") if sys.argv == ["-c"] else None
    is_its_own = config.invocation_params.plugins is None  # A test there may start another pytest.
    return int(re.sub(r"\D", "", name) or 0) if name and is_its_own else None


@contextlib.contextmanager
def while_loading_conftests(early_config: pytest.Config) -> Iterator[None]:
    state, given = state_of(early_config), vars(early_config.known_args_namespace)
    declared, needs_a_gpu = given.get("rocmtest_gpu_pool"), os.environ.pop(_NEEDS_A_GPU, None)
    number = _number_of_xdists_worker(early_config)
    if inside.stacks or not (state.watch.is_outermost and (declared or has_a_driver())):
        yield
    elif number is not None or why_in_this_process(early_config, given):
        count = str(given.get("rocmtest_gpus"))  # It has not been checked yet.
        state.view.confine_early(declared, int(count) if count.isdecimal() else 1, number or 0)
        yield
    else:
        if declared and not given.get("rocmtest_slurm"):
            state.view.confine_early(declared, None, 0)
        if not (needs_a_gpu or given.get("collectonly") or given.get("rocmtest_slurm")):
            state.view.were_hidden = True
            state.view.hide_all()
        early_config.pluginmanager.register(_FailedStart(early_config))
        try:
            yield
        except Exception:
            start_again_with_gpus(early_config)
            raise


class _FailedStart:
    """Notices an error in another plugin's `pytest_configure` or `pytest_sessionstart`."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        if excinfo.errisinstance(pytest.exit.Exception):
            start_again_with_gpus(self._config)

    def pytest_internalerror(self) -> None:
        start_again_with_gpus(self._config)


def start_again_with_gpus(config: pytest.Config) -> None:
    """Restarts the command, since a conftest.py may have failed only because it saw no GPU."""
    view, watch = state_of(config).view, state_of(config).watch
    if view.were_hidden:
        internals.stop_capturing(config)
        with view.as_the_user_had_it():
            watch.start_again_with({_NEEDS_A_GPU: "1"}, config.invocation_params.dir)
