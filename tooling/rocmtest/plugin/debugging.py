"""The run's debugger: for stacks, and for `rocmtest run ID --debug`."""

import functools
import threading
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import pytest

from rocmtest.engine.debugger import Debugger, find_debugger, is_turned_off, own_environment
from rocmtest.engine.sandbox import Sandbox
from rocmtest.plugin.context import context_of
from rocmtest.plugin.leases import SLOTS
from rocmtest.plugin.native import NativeItem
from rocmtest.process.conventions import WINDOWS

if TYPE_CHECKING:
    from rocmtest.engine.stacks import Stacks

DEBUGGED = "it ran in the debugger, which gives no verdict"
#: On the test that is to run there.
_CHOSEN = pytest.StashKey[Debugger]()
_STACKS = pytest.StashKey["Stacks"]()
_LOCK = threading.Lock()


def debugger_of(config: pytest.Config) -> Debugger | None:
    return find_debugger(context_of(config).settings, context_of(config).tree.platform)


def stacks_of(config: pytest.Config) -> "Stacks | None":
    if WINDOWS or is_turned_off(context_of(config).settings):
        return None
    from rocmtest.engine.stacks import Stacks

    with _LOCK:
        if _STACKS not in config.stash:
            config.stash[_STACKS] = Stacks(debugger_of(config))
    return config.stash[_STACKS]


def choose_test_to_debug(config: pytest.Config, items: Sequence[pytest.Item]) -> None:
    """`items` are without the tests of its fixtures, which run as they always do."""
    if not (debugger := debugger_of(config)):
        raise pytest.UsageError("--debug needs rocgdb, cuda-gdb or gdb, and finds none")
    if len(items) != 1:
        some = "".join(f"\n  {item.nodeid}" for item in items[:10])
        raise pytest.UsageError(f"--debug takes one test, but {len(items)} are selected{some}")
    if SLOTS in config.stash and not isinstance(items[0], NativeItem):
        raise pytest.UsageError("--debug cannot reach a Python test in a worker; leave out -n")
    items[0].stash[_CHOSEN] = debugger


def watch(item: pytest.Item, sandbox: Sandbox) -> None:
    sandbox.at_timeout = functools.partial(_stacks_of_hang, item.config)
    if debugger := item.stash.get(_CHOSEN, None):
        sandbox.attended = functools.partial(_open, debugger)


def was_debugged(sandbox: Sandbox) -> bool:
    return bool(sandbox.attended and sandbox.finished)


def _stacks_of_hang(config: pytest.Config, sandbox: Sandbox, processes: Sequence[int]) -> str:
    return stacks.of_hang(sandbox, processes) if (stacks := stacks_of(config)) else ""


def _open(debugger: Debugger, command: Sequence[str], cwd: str, env: Mapping[str, str]) -> int:
    from rocmtest.process.linux.foreground import run_in_foreground

    print(f"\nOpening {command[0]} in {debugger.name}; `run` starts it.", flush=True)
    return run_in_foreground(debugger.for_a_person(command, env, cwd), cwd, own_environment(env))
