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
from _pytest.skipping import evaluate_skip_marks, evaluate_xfail_marks, xfailed_key
from _pytest.subtests import failed_subtests_key

from rocmtest.run.tests import Reruns

# pytest


def has_option(parser: pytest.Parser, flag: str) -> bool:
    return flag in parser.optparser._option_string_actions


def let_later_options_take(parser: pytest.Parser, flags: Iterable[str]) -> None:
    """pytest looks at the arguments before it loads a conftest.py, whose option may take others."""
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
    """Whether the plugin that calls this hook is there."""
    return hasattr(config.hook, name) and getattr(config.hook, name).has_spec()


def capture_files(config: pytest.Config) -> list[int]:
    """The descriptors of those that take a test's standard output and error."""
    both = getattr(config.pluginmanager.get_plugin("capturemanager"), "_global_capturing", None)
    captures = (getattr(both, name, None) for name in ("out", "err"))
    return [each.tmpfile.fileno() for each in captures if each and hasattr(each, "targetfd")]


def silence_terminal(config: pytest.Config) -> None:
    """A worker may share the run's standard output, where only its tests are to write."""
    if config.pluginmanager.has_plugin("terminalreporter"):
        vars(config.get_terminal_writer())["write_raw"] = lambda text, flush=False: None


def stop_capturing(config: pytest.Config) -> None:
    if manager := config.pluginmanager.get_plugin("capturemanager"):
        manager.stop_global_capturing()


def skip_reason(item: pytest.Item) -> str | None:
    """By its `skip` and `skipif` marks."""
    skip = evaluate_skip_marks(item)
    return skip.reason if skip else None


def is_skipped_at_import(item: pytest.Item) -> bool:
    """By a `skipif` mark that is no expression, or by unittest's `skipIf`."""
    conditions = (each for mark in item.iter_markers("skipif") for each in mark.args)
    owners = (getattr(item, name, None) for name in ("function", "cls"))
    return any(each is True for each in conditions) or any(
        getattr(owner, "__unittest_skip__", False) for owner in owners
    )


def xfail_of(item: pytest.Item) -> Any:
    """Its `xfail` mark if that applies, with `reason`, `run`, `strict` and `raises`."""
    return evaluate_xfail_marks(item)


def xfail_in_force(item: pytest.Item) -> Any:
    """Likewise, as pytest has evaluated it for the running test."""
    return None if item.config.option.runxfail else item.stash.get(xfailed_key, None)


def forget_failed_subtests(config: pytest.Config, report: pytest.TestReport) -> None:
    """pytest would fail each later report of the test for them, also that of a rerun."""
    counts: Any = config.stash.get(failed_subtests_key, None)
    if counts:
        counts.pop(getattr(report, "id", report.nodeid), None)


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


def take_unfound_ids(session: pytest.Session, is_excused: Callable[[Path], bool]) -> list[str]:
    """The named ids that fit no test, in the files that are excused. pytest then forgets them."""
    taken = [name for name, _ in session._notfound if is_excused(Path(name.partition("::")[0]))]
    session._notfound[:] = [each for each in session._notfound if each[0] not in taken]
    return taken


def keeps_more_than(session: pytest.Session, item: pytest.Item | None) -> bool:
    """Whether anything is still set up that this item does not need."""
    return bool(session._setupstate.stack.keys() - (item.listchain() if item else ()))


def tear_down_all_but_for(session: pytest.Session, item: pytest.Item | None) -> None:
    session._setupstate.teardown_exact(item)


@contextlib.contextmanager
def keeping_wider_fixtures(item: pytest.Item) -> Iterator[None]:
    """Meanwhile only the test's own are torn down. Any that failed will be set up anew."""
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
    """--lf passes over a file to which no id of a failure leads."""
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
    """What the last line counts, by its word. It may be changed, but must keep no empty list."""
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    return terminal.stats if terminal else {}


def show_failure(config: pytest.Config, report: pytest.TestReport | pytest.CollectReport) -> None:
    terminal: Any = config.pluginmanager.get_plugin("terminalreporter")
    terminal._outrep_summary(report)


def leave_out_failures_at_the_end(config: pytest.Config) -> None:
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    vars(terminal).update(summary_failures=lambda: None, summary_errors=lambda: None)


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


# pytest-rerunfailures


def take_over_reruns(config: pytest.Config) -> None:
    """Its options, its marker and its summary stay. The run decides on reruns and makes them."""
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
    """By that plugin's options and marks."""
    if not hasattr(item.config.option, "reruns") or not (
        count := rerunfailures.get_reruns_count(item)
    ):
        return None
    if item.config.option.usepdb:
        raise pytest.UsageError("--reruns incompatible with --pdb")
    backoff = rerunfailures.get_reruns_delay_backoff_factor(item)
    return Reruns(count, rerunfailures.get_reruns_delay(item), backoff)


def may_rerun(item: pytest.Item, error: pytest.ExceptionInfo[BaseException] | None) -> bool:
    """Whether that plugin's filters and conditions let this failure be run again."""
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
