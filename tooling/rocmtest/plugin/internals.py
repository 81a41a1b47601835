"""Our uses of private parts of pytest, xdist and pytest-rerunfailures.

`pyproject.toml` has an upper bound on each of them for this reason.
"""

import contextlib
import copy
import json
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any, NoReturn, TextIO

import pytest
import pytest_rerunfailures as rerunfailures
from _pytest.python import path_matches_patterns
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks, xfailed_key
from _pytest.subtests import failed_subtests_key

from rocmtest.run.tests import Reruns

# pytest


def has_option(parser: pytest.Parser, flag: str) -> bool:
    return flag in parser.optparser._option_string_actions


def let_later_options_take(parser: pytest.Parser, flags: Iterable[str]) -> None:
    """Lets a conftest.py redefine these flags, although pytest parses them before loading it."""
    for container in (parser.optparser, *parser.optparser._action_groups):
        container.conflict_handler = "resolve"
    actions = (parser.optparser._option_string_actions[flag] for flag in flags)
    types = {action: action.type for action in actions if action.nargs is None}
    look = parser.parse_known_args

    def look_leniently(*arguments: Any, **keywords: Any) -> Any:
        for action in types:
            action.type, action.nargs = None, "?"
        try:
            return look(*arguments, **keywords)
        finally:
            for action, strict in types.items():
                action.type, action.nargs = strict, None

    vars(parser)["parse_known_args"] = look_leniently


def has_hook(config: pytest.Config, name: str) -> bool:
    """Says whether the plugin that declares this hook is loaded."""
    return hasattr(config.hook, name) and getattr(config.hook, name).has_spec()


def is_test_module(config: pytest.Config, path: Path) -> bool:
    return path_matches_patterns(path, config.getini("python_files"))


def capture_files(config: pytest.Config) -> list[int]:
    """Returns the descriptors of the files that capture a test's standard output and error."""
    both = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    captures = (getattr(both, name, None) for name in ("out", "err"))
    return [each.tmpfile.fileno() for each in captures if each and hasattr(each, "targetfd")]


def silence_terminal(config: pytest.Config) -> None:
    """Silences a worker's terminal, so that only its tests write to the run's standard output."""
    if config.pluginmanager.has_plugin("terminalreporter"):
        vars(config.get_terminal_writer())["write_raw"] = lambda text, flush=False: None


def stop_capturing(config: pytest.Config) -> None:
    if manager := config.pluginmanager.get_plugin("capturemanager"):
        manager.stop_global_capturing()


def skip_reason(item: pytest.Item) -> str | None:
    """Returns the reason for which the item's `skip` or `skipif` marks skip it, or None."""
    skip = evaluate_skip_marks(item)
    return skip.reason if skip else None


def is_skipped_at_import(item: pytest.Item) -> bool:
    """Says whether unittest's `skipIf`, or a `skipif` mark with a plain value, skips the item."""
    conditions = (each for mark in item.iter_markers("skipif") for each in mark.args)
    owners = (getattr(item, name, None) for name in ("function", "cls"))
    return any(each is True for each in conditions) or any(
        getattr(owner, "__unittest_skip__", False) for owner in owners
    )


def xfail_of(item: pytest.Item) -> Any:
    """Returns the `xfail` mark that applies, which has `reason`, `run`, `strict` and `raises`."""
    return evaluate_xfail_marks(item)


def xfail_in_force(item: pytest.Item) -> Any:
    """Returns the `xfail` mark as pytest has evaluated it for the running test."""
    return None if item.config.option.runxfail else item.stash.get(xfailed_key, None)


def forget_failed_subtests(config: pytest.Config, report: pytest.TestReport) -> None:
    """Keeps pytest from failing the test's later reports, such as a rerun's, for old subtests."""
    counts: Any = config.stash.get(failed_subtests_key, None)
    if counts:
        counts.pop(getattr(report, "id", report.nodeid), None)


def has_shared_fixtures(item: pytest.Item) -> bool:
    """Says whether the item uses a fixture that lasts for a class, a module or a package."""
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


def take_unfound_ids(session: pytest.Session, is_excused: Callable[[Path], bool]) -> list[str]:
    """Returns the named ids that fit no test in the excused files, and makes pytest forget them."""
    taken = [name for name, _ in session._notfound if is_excused(Path(name.partition("::")[0]))]
    session._notfound[:] = [each for each in session._notfound if each[0] not in taken]
    return taken


def keeps_more_than(session: pytest.Session, item: pytest.Item | None) -> bool:
    """Says whether anything is still set up that this item does not need."""
    return bool(session._setupstate.stack.keys() - (item.listchain() if item else ()))


def tear_down_all_but_for(session: pytest.Session, item: pytest.Item | None) -> None:
    session._setupstate.teardown_exact(item)


@contextlib.contextmanager
def keeping_wider_fixtures(item: pytest.Item) -> Iterator[None]:
    """Tears down only the test's own fixtures. Fixtures that failed will be set up again."""
    rerunfailures._remove_cached_results_from_failed_fixtures(item)
    stack = item.session._setupstate.stack
    kept = {node: stack.pop(node) for node in list(stack) if node is not item}
    try:
        yield
    finally:
        stack.update(kept)


def put_temporary_folders_in(config: pytest.Config, folder: Path) -> None:
    vars(config)["_tmp_path_factory"]._given_basetemp = folder


def collect_under_lf(config: pytest.Config, path: Path) -> None:
    """Makes --lf collect this file, although the id of no failure leads to it."""
    plugin = config.pluginmanager.get_plugin("lfplugin")
    getattr(plugin, "_last_failed_paths", set[Path]()).add(path)


def show_ids_as_they_are(config: pytest.Config) -> None:
    vars(config)["cwd_relative_nodeid"] = lambda nodeid: nodeid
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal.startpath = config.rootpath


def shows_each_test(config: pytest.Config) -> bool:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    return bool(terminal and terminal.showlongtestinfo)


def count_as_collected(config: pytest.Config, more: int) -> None:
    if terminal := config.pluginmanager.get_plugin("terminalreporter"):
        terminal._numcollected += more


def terminal_counts(config: pytest.Config) -> dict[str, list[Any]]:
    """Returns the reports that the last line counts. A caller must leave no empty list in it."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    return terminal.stats if terminal else {}


def show_failure(config: pytest.Config, report: pytest.TestReport | pytest.CollectReport) -> None:
    terminal: Any = config.pluginmanager.get_plugin("terminalreporter")
    terminal._outrep_summary(report)


def leave_out_failures_at_the_end(config: pytest.Config) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    vars(terminal).update(summary_failures=lambda: None, summary_errors=lambda: None)


def skip_at_the_test(reason: str) -> NoReturn:
    """Skips the test, with a report that names the test's line and not ours."""
    raise pytest.skip.Exception(reason, _use_item_location=True)


def terminal_file(config: pytest.Config) -> TextIO:
    return config.get_terminal_writer()._file


def wrap_terminal_writes(config: pytest.Config, wrap: Callable[[Any], Any]) -> None:
    """Wraps the terminal's writer. `wrap` takes and returns a function `(text, *, flush=False)`."""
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


def is_worker(config: pytest.Config) -> bool:
    return hasattr(config, "workerinput")


def worker_input(config: pytest.Config) -> dict[str, Any]:
    """Returns what the controller has sent to this worker. It is empty outside a worker."""
    given: dict[str, Any] = getattr(config, "workerinput", {})
    return given


def worker_output(config_or_worker: Any) -> dict[str, Any]:
    """Returns what a worker gives the controller when it ends. It is empty if the worker died."""
    given: dict[str, Any] = getattr(config_or_worker, "workeroutput", {})
    return given


# pytest-rerunfailures


def take_over_reruns(config: pytest.Config) -> None:
    """Keeps that plugin's options, marker and summary, but lets the run do the reruns."""
    if not (name := config.pluginmanager.get_name(rerunfailures)):
        return
    rerunfailures.check_options(config)
    config.addinivalue_line("markers", "flaky(reruns=1, reruns_delay=0): run it again if it fails")
    rest = ModuleType(name)
    for hook in ("pytest_terminal_summary", "pytest_sessionfinish"):
        vars(rest)[hook] = vars(rerunfailures)[hook]
    config.pluginmanager.unregister(rerunfailures)
    config.pluginmanager.register(rest, name)


def reruns_of(item: pytest.Item) -> Reruns | None:
    """Returns the reruns that the plugin's options and marks give to the item."""
    if not hasattr(item.config.option, "reruns") or not (
        count := rerunfailures.get_reruns_count(item)
    ):
        return None
    if item.config.option.usepdb:
        raise pytest.UsageError("--reruns incompatible with --pdb")
    backoff = rerunfailures.get_reruns_delay_backoff_factor(item)
    return Reruns(count, rerunfailures.get_reruns_delay(item), backoff)


def may_rerun(item: pytest.Item, error: pytest.ExceptionInfo[BaseException] | None) -> bool:
    """Says whether the plugin's filters and conditions allow a rerun after this failure."""
    if not hasattr(item.config.option, "reruns"):
        return True
    failed, vars(item)["_rerun_condition_results"] = SimpleNamespace(outcome="failed"), {}
    return bool(
        not rerunfailures._is_rerun_path_excluded(item)
        and not rerunfailures._should_hard_fail_on_error(item, failed, error)
        and rerunfailures.get_reruns_condition(item, [("call", 0, error)])
    )


def forget_test_instance(item: pytest.Item) -> None:
    rerunfailures._discard_test_class_instance(item)
