"""A pytest plugin that runs a shipped suite's code in the root of its working copy.

All other code runs in the user's folder, so that the paths in options keep their meaning.
"""

import os
from collections.abc import Generator
from typing import Any

import pluggy

_hook = pluggy.HookimplMarker("pytest")
#: This is the folder in which the suite's code last ran. A fixture may change it for later tests.
_current: list[str] = []


def _in_the_suite(config: Any) -> Generator[None, Any, Any]:
    outside = os.getcwd()
    os.chdir(next(filter(os.path.isdir, _current), config.rootpath))
    try:
        return (yield)
    finally:
        _current[:] = [os.path.realpath("/proc/self/cwd")]
        os.chdir(outside)


@_hook(wrapper=True, trylast=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, Any]:
    return (yield from _in_the_suite(early_config))


@_hook(wrapper=True, trylast=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, Any]:
    return (yield from _in_the_suite(collector.config))


@_hook(wrapper=True, trylast=True)
def pytest_runtest_setup(item: Any) -> Generator[None, Any, Any]:
    return (yield from _in_the_suite(item.config))


pytest_runtest_call = pytest_runtest_teardown = pytest_runtest_setup
