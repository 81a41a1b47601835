"""Decides whether Python tests are collected in the main process or in a worker.

If importing them could make the main process hold a GPU, a worker collects them, and the main
process collects only native tests.
"""

import os
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rocmtest.plugin import internals
from rocmtest.plugin.collector import Found, is_anchor
from rocmtest.plugin.context import context_of, refusing, state_of
from rocmtest.plugin.native import NativeTests
from rocmtest.run.python.collector import Collector
from rocmtest.run.python.link import Launcher
from rocmtest.run.python.own_view import has_a_driver

_ATTENDED = {"usepdb": "--pdb", "trace": "--trace", "rocmtest_debug_program": "--debug"}
_WITHOUT_TESTS = {"setuponly": "--setup-only", "setupplan": "--setup-plan"}


def why_in_this_process(config: pytest.Config, given: dict[str, Any]) -> str:
    """Names the option that keeps Python tests out of workers, or returns an empty string."""
    if internals.is_worker(config):
        return "xdist's own scheduling"
    if not internals.has_hook(config, "pytest_configure_node"):
        return "running without pytest-xdist"
    return next(
        (flag for name, flag in (_ATTENDED | _WITHOUT_TESTS).items() if given.get(name)), ""
    )


@pytest.hookimpl(wrapper=True, trylast=True)
def pytest_collection(session: pytest.Session) -> Generator[None, object, object]:
    config, state = session.config, state_of(session.config)
    state.view.were_hidden = False
    if (
        not state.stages
        or state.options.show_config_only
        or config.pluginmanager.has_plugin("dsession")
    ):
        return (yield)
    context, platform = context_of(config), context_of(config).tree.platform
    has_gpus = context.gpus.devices or has_a_driver()
    if why_in_this_process(config, vars(config.option)):
        state.view.confine(platform, context.gpus.devices[: state.options.gpus or 1])
    elif not state.options.runs_tests:
        state.view.confine(platform, context.gpus.devices if state.options.gpu_pool else ())
    elif has_gpus or state.options.is_parallel or state.catalog.has_variables:
        state.found = _collect_elsewhere(session)
        if has_gpus:
            state.view.hide_all()
    result = yield
    session.testscollected = len(state.stages.tests)
    return result


@pytest.hookimpl(tryfirst=True)
def pytest_pycollect_makeitem(collector: pytest.Collector, obj: object) -> list[Any] | None:
    """Leaves out the Python tests that a worker has collected, which are those outside anchors."""
    is_elsewhere = state_of(collector.config).collector and not is_anchor(collector.path)
    return [] if is_elsewhere and not isinstance(obj, NativeTests) else None


@pytest.hookimpl(tryfirst=True)
def pytest_sessionfinish(session: pytest.Session) -> None:
    state_of(session.config).view.stop_hiding()


def launcher_of(session: pytest.Session) -> Launcher:
    from rocmtest.plugin.parallel.link import XdistLauncher

    state = state_of(session.config)
    state.launcher = state.launcher or XdistLauncher(session)
    return state.launcher


def _collect_elsewhere(session: pytest.Session) -> Found:
    """Lets a worker collect, and leaves pytest only the arguments that name native tests."""
    config, state = session.config, state_of(session.config)
    if not any(_may_have_python_tests(config, argument) for argument in config.args):
        return Found()
    rules = state.catalog.rules
    with refusing():
        collector = state.collector = Collector(
            state.context, launcher_of(session), state.catalog.env_for_all_in("")
        )
        found: Found = collector.collect() or Found()
    collector.had_other_variables = found.had_variables
    rules.used |= found.patterns
    config.args = [*filter(is_anchor, config.args), *found.native_arguments]
    internals.count_as_collected(config, len(found.tests) + len(found.deselected))
    return found


def _may_have_python_tests(config: pytest.Config, argument: str) -> bool:
    """Says whether a worker may find tests there. Many suites have only native tests."""
    suites = state_of(config).options.suites
    if not suites or config.invocation_params.dir / argument != suites:
        return not is_anchor(argument)
    for folder, subfolders, files in os.walk(suites, followlinks=True):
        subfolders[:] = [
            name
            for name in subfolders
            if not config.hook.pytest_ignore_collect(
                collection_path=Path(folder, name), config=config
            )
        ]
        for path in (Path(folder, name) for name in files if not is_anchor(name)):
            if path.name == "conftest.py" or internals.is_test_module(config, path):
                return True
    return False
