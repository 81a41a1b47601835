"""Our uses of private parts of pytest, xdist and pytest-rerunfailures.

`workers` also drives xdist's controller, through those of its names that have no underscore.
"""

import copy
import json
import queue
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TextIO

import pytest
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks

# pytest

#: The key in its cache of what --lf runs.
LAST_FAILED = "cache/lastfailed"


def has_option(parser: pytest.Parser, flag: str) -> bool:
    return flag in parser.optparser._option_string_actions


def let_a_later_option_take(parser: pytest.Parser, flag: str) -> None:
    """pytest looks at the arguments before it loads a conftest.py, whose option may take others."""
    for container in (parser.optparser, *parser.optparser._action_groups):
        container.conflict_handler = "resolve"
    action, look = parser.optparser._option_string_actions[flag], parser.parse_known_args

    def look_leniently(*arguments: Any, **keywords: Any) -> Any:
        strict = action.type, action.nargs
        action.type, action.nargs = None, "?"
        try:
            return look(*arguments, **keywords)
        finally:
            action.type, action.nargs = strict

    if action.nargs is None:
        vars(parser)["parse_known_args"] = look_leniently


def skip_reason(item: pytest.Item) -> str | None:
    """By its `skip` and `skipif` marks."""
    skip = evaluate_skip_marks(item)
    return skip.reason if skip else None


def xfail_of(item: pytest.Item) -> Any:
    """Its `xfail` mark if that applies, with `reason`, `run`, `strict` and `raises`."""
    return evaluate_xfail_marks(item)


def has_shared_fixtures(item: pytest.Item) -> bool:
    """Whether it uses any that last for a class, a module or a package."""
    definitions = getattr(getattr(item, "_fixtureinfo", None), "name2fixturedefs", {})
    return any(each[-1].scope not in ("function", "session") for each in definitions.values())


def renamed_copy(item: pytest.Item, name: str) -> pytest.Item:
    twin = copy.copy(item)
    pytest.Item.__init__(twin, name, item.parent)
    twin.own_markers += item.own_markers
    twin.keywords.update(item.keywords)
    twin.extra_keyword_matches |= item.extra_keyword_matches
    twin.stash._storage.update(item.stash._storage)
    if isinstance(twin, pytest.Function):
        twin._initrequest()
    return twin


def tear_down_all_but_for(session: pytest.Session, item: pytest.Item | None) -> None:
    session._setupstate.teardown_exact(item)


def put_temporary_folders_in(config: pytest.Config, folder: Path) -> None:
    vars(config)["_tmp_path_factory"]._given_basetemp = folder


def show_ids_as_they_are(config: pytest.Config) -> None:
    vars(config)["cwd_relative_nodeid"] = lambda nodeid: nodeid


def shows_each_test(config: pytest.Config) -> bool:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    return bool(terminal and terminal.showlongtestinfo)


def count_as_collected(config: pytest.Config, more: int) -> None:
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal._numcollected += more


def show_paths_from_the_root(config: pytest.Config) -> None:
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal.startpath = config.rootpath


def terminal_counts(config: pytest.Config) -> dict[str, list[Any]]:
    """What the last line counts, by its word. It may be changed, but must keep no empty list."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    return terminal.stats if terminal else {}


def skip_at_the_test(reason: str) -> NoReturn:
    """The report then names the test's line, not ours."""
    raise pytest.skip.Exception(reason, _use_item_location=True)


def terminal_file(config: pytest.Config) -> TextIO:
    return config.get_terminal_writer()._file


def wrap_terminal_writes(config: pytest.Config, wrap: Callable[[Any], Any]) -> None:
    """`wrap` takes and returns a function `(text, *, flush=False)`."""
    writer = config.get_terminal_writer()
    vars(writer)["write_raw"] = wrap(writer.write_raw)


def replace_captured(item: pytest.Item, by_title: dict[str, str]) -> None:
    item._report_sections[:] = [
        (when, key, by_title.get(f"Captured {key} {when}", text))
        for when, key, text in item._report_sections
    ]


def let_cache_hold_surrogates(cache: pytest.Cache) -> None:
    store = cache.set

    def set_any(key: str, value: object) -> None:
        try:
            store(key, value)
        except UnicodeEncodeError:
            cache._getvaluepath(key).write_text(json.dumps(value))

    vars(cache)["set"] = set_any


# xdist

_FOR_EXECNET = """
from execnet.gateway_base import Unserializer, _Serializer, opcode

def save(self, text):
    self._write_byte_sequence(text.encode("utf-8", "surrogatepass"))

def load(self):
    self.stack.append(self._read_byte_string().decode("utf-8", "surrogatepass"))

_Serializer._write_unicode_string, Unserializer.num2func[opcode.PY3STRING] = save, load
"""


def let_gateway_carry_surrogates(gateway: Any) -> None:
    """As source, since the far end has not yet been told where our modules are."""
    if gateway.spec.popen and not gateway.spec.python:  # others have no importable execnet
        exec(_FOR_EXECNET, {})
        gateway.remote_exec(_FOR_EXECNET).waitclose()


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def worker_input(config: pytest.Config) -> dict[str, Any]:
    """Empty outside a worker."""
    given: dict[str, Any] = getattr(config, "workerinput", {})
    return given


def worker_output(config_or_worker: Any) -> dict[str, Any]:
    """What a worker hands the controller at its end. Empty if it died."""
    given: dict[str, Any] = getattr(config_or_worker, "workeroutput", {})
    return given


def run_in_worker(config: pytest.Config, index: int, run: Callable[[], object]) -> None:
    """Does what xdist's own loop does around a test, but for waiting to be sent the next."""
    plugins = config.pluginmanager.get_plugins()
    worker: Any = next(each for each in plugins if type(each).__name__ == "WorkerInteractor")
    worker.item_index = index
    getattr(worker, "_sleep_before_first_test", lambda: None)()  # --ramp
    run()


def start_workers(dsession: Any, session: pytest.Session, notify: Callable[[], None]) -> None:
    """Another thread calls `notify` once for each event that `dsession.loop_once` must handle."""

    class Notifying(queue.Queue[Any]):
        def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
            super().put(item)
            notify()

    dsession.queue, dsession.shouldstop = Notifying(), False
    # We count failures and show progress ourselves, and have reported what failed to collect.
    dsession.maxfail, dsession.terminal = 0, None
    dsession.worker_collectreport = lambda node, rep: None
    dsession.pytest_sessionstart(session)


def process_of(worker: Any) -> int:
    """The id of a worker on this machine."""
    return int(worker.gateway._io.popen.pid)


def is_live(dsession: Any, worker: Any) -> bool:
    return worker in dsession._active_nodes


def has_live_workers(dsession: Any) -> bool:
    return bool(dsession._active_nodes)


# pytest-rerunfailures


def rerun_delay(item: pytest.Item, failures: int, reason: str) -> float | None:
    """How long to wait before it runs again, by that plugin's options and marks. None: never."""
    import pytest_rerunfailures as plugin

    if plugin._is_rerun_path_excluded(item) or failures > (plugin.get_reruns_count(item) or 0):
        return None
    error = pytest.CallInfo.from_call(lambda: pytest.fail(reason), "call").excinfo
    report = pytest.TestReport(item.nodeid, item.location, {}, "failed", reason, "call")
    vars(item)["_rerun_condition_results"] = {}
    if plugin._should_hard_fail_on_error(item, report, error):
        return None
    if not plugin.get_reruns_condition(item, [("call", 0, error)]):
        return None
    most = item.config.option.max_suite_reruns
    if most is not None and not vars(item.config)["failures_db"].try_increment_suite_reruns(most):
        return None
    vars(item)["execution_count"] = failures + 1  # for --fail-on-flaky
    factor = plugin.get_reruns_delay_backoff_factor(item)
    return float(plugin.get_reruns_delay(item) * factor ** (failures - 1))
