"""The worker's side. It collects the tests that it is assigned, and runs each on an order."""

import os
import pickle
import warnings
from collections.abc import Generator
from pathlib import Path
from typing import Any

import pytest

from rocmtest.model import Outcome, Verdict, split_pinned
from rocmtest.plugin import attempt, internals, xdist_internals
from rocmtest.plugin.collector import Finder
from rocmtest.plugin.context import context_of, from_controller, state_of
from rocmtest.plugin.marks import copy_for, has_our_mark, show_markers
from rocmtest.plugin.observations import message_of
from rocmtest.plugin.parallel.messages import CHANNEL, UNSENT, Fault, Stop, Warned
from rocmtest.plugin.parallel.outbox import Outbox, plain_report
from rocmtest.run.python import inside
from rocmtest.run.python.birth import limit_of, more_gpus_for
from rocmtest.run.python.link import InProgram, Limit, Ran, Ready
from rocmtest.run.tests import Order, Test
from rocmtest.system.loaded_runtime import Health, LoadedRuntimes

#: pytest-timeout gets this long to end a test in its own, gentler way.
_GRACE_SECONDS = 3.0
_NOT_COLLECTED = (
    "Different tests were collected in its worker, which lacks this one. "
    "Test ids must be the same in every process"
)
#: A test that fails before its timeout gets at least this long for its traceback and teardown.
_REPORTING_SECONDS = 60.0


def takes_orders(config: pytest.Config) -> bool:
    return CHANNEL in internals.worker_input(config)


@pytest.hookimpl(trylast=True)
def pytest_configure(config: pytest.Config) -> None:
    if takes_orders(config):
        config.pluginmanager.register(_Worker(config))


class _Worker:
    def __init__(self, config: pytest.Config) -> None:
        self._config, self._channel = config, internals.worker_input(config)[CHANNEL]
        is_collector, self._names, self._mode = from_controller(config, "assignment")
        self._finder = Finder(config, self._mode) if is_collector else None
        self._items: dict[str, pytest.Item] = {}
        self._not_collected: dict[str, pytest.CollectReport] = {}
        self._outbox = Outbox(self._channel, internals.worker_input(config)[UNSENT])
        self._send, state_of(config).publish = self._outbox.send, self._outbox.add
        self._runtimes, self._pid = LoadedRuntimes(), os.getpid()
        self._raised_oddly = False
        self._limit: float | None = None
        config.option.maxfail, config.option.loadgroup = 0, False  # The controller handles these.
        if self._finder:
            config.pluginmanager.register(self._finder)
        else:
            config.option.lf = False
        xdist_internals.divert_reports(config, lambda data: self._outbox.add(plain_report(data)))
        internals.silence_terminal(config)

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        is_wanted = self._names is None or collection_path in self._names
        return None if is_wanted or not collection_path.is_file() else True

    @pytest.hookimpl(tryfirst=True)
    def pytest_pycollect_makeitem(self, collector: pytest.Collector, name: str) -> list[Any] | None:
        if self._names is None or not isinstance(collector, pytest.Module):
            return None
        return [] if self._names.get(collector.path, set()).isdisjoint([name, ""]) else None

    @pytest.hookimpl(wrapper=True)
    def pytest_make_collect_report(self, collector: pytest.Collector) -> Generator[None, Any, Any]:
        """Notes collection errors.

        An unknown id is none, since it may need other devices or be native.
        """
        report = yield
        if not report.passed:
            self._not_collected[collector.nodeid] = report
        if isinstance(collector, pytest.Session) and not self._finder:
            internals.take_unfound_ids(collector, lambda path: True)
        return report

    def pytest_itemcollected(self, item: pytest.Item) -> None:
        self._items[item.nodeid] = item

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collection(self, session: pytest.Session) -> Generator[None, object, object]:
        assert inside.stacks
        inside.stacks.expect(None)
        try:
            result = yield
        except pytest.UsageError as error:
            self._send(Stop("\n".join(map(str, error.args)), status=pytest.ExitCode.USAGE_ERROR))
            raise
        inside.imports_are_over()
        self._items.update((item.nodeid, item) for item in session.items)  # A hook may rename.
        self._send(
            Ready(internals.capture_files(self._config), self._finder and self._finder.found)
        )
        return result

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        last = None
        while message := pickle.loads(self._channel.receive()):
            order, after = message
            if not (item := self._item_of(order.test)) or self._needs_more_gpus(item, order):
                self._send(self._absence_of(order.test))
                continue
            with xdist_internals.reporting_on(self._config, last):
                attempt.tear_down_what_was_kept(last, item)
            last, ran = item, self._run(item, self._items.get(split_pinned(after or "")[0]), order)
            reason = session.shouldstop or session.shouldfail
            self._send(*([Stop(str(reason), is_immediate=False)] if reason else ()), ran)
        with xdist_internals.reporting_on(self._config, last):
            attempt.tear_down_what_was_kept(last, None)
        self._send()
        return True

    def _item_of(self, test: Test) -> pytest.Item | None:
        original, devices = split_pinned(test.id)
        if test.id not in self._items and devices and original in self._items:
            self._items[test.id] = copy_for(self._items[original], devices)
            show_markers(self._items[test.id], test)
        return self._items.get(test.id)

    def _absence_of(self, test: Test) -> Ran:
        report = next(filter(None, map(self._not_collected.get, test.item.scopes)), None)
        if not report:
            return Ran(Verdict(Outcome.ERROR, _NOT_COLLECTED))
        if report.skipped:
            return Ran(Verdict(Outcome.SKIPPED, message_of(report)))
        last_line = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
        reason = f"its worker could not collect it: {last_line}\n{report.longreprtext}"
        return Ran(Verdict(Outcome.ERROR, reason), is_broken=True)

    def _needs_more_gpus(self, item: pytest.Item, order: Order) -> bool:
        is_skipped_only_here = not order.test.item.is_skipped and internals.is_skipped_at_import(
            item
        )
        return is_skipped_only_here and more_gpus_for(order, context_of(self._config).gpus) > 0

    def _run(self, item: pytest.Item, nextitem: pytest.Item | None, order: Order) -> Ran:
        assert inside.stacks
        limit, self._raised_oddly = limit_of(order.test), False
        self._limit = limit and limit * state_of(self._config).options.timeout_scale
        inside.stacks.expect(self._limit)
        with xdist_internals.reporting_on(self._config, item), attempt.under(item, order) as own:
            own.sandbox.on_program = lambda is_waiting: self._send(InProgram(is_waiting))
            self._config.hook.pytest_runtest_protocol(item=item, nextitem=nextitem)
        health = self._runtimes.health() if order.test.needs.gpus else Health()
        return Ran(None, health, self._raised_oddly and not own.sandbox.was_used, own.left_behind)

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, call: pytest.CallInfo[None]) -> None:
        if os.getpid() != self._pid:  # A fork of the test would otherwise go on to wait for orders.
            error = call.excinfo and call.excinfo.value
            code = error.code if isinstance(error, SystemExit) else int(error is not None)
            os._exit(code if isinstance(code, int) else int(code is not None))
        ordinary = AssertionError, pytest.fail.Exception, pytest.skip.Exception
        if call.excinfo and not call.excinfo.errisinstance(ordinary):
            self._raised_oddly |= call.excinfo.typename != "SkipTest"
        if call.excinfo and self._limit and self._limit < _REPORTING_SECONDS:
            self._send(Limit(_REPORTING_SECONDS))

    @pytest.hookimpl(trylast=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if isinstance(report, pytest.SubtestReport):  # A test may have thousands of subtests.
            self._send()
        elif report.when != "teardown":
            self._outbox.keep_safe()

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_set_timer(self, item: pytest.Item, settings: Any) -> bool | None:
        """Takes over the timeouts that pytest-timeout would handle badly.

        Its thread would end the process without a report, and it knows neither --timeout-scale nor
        that an entry's timeout leaves out the time of programs.
        """
        scale = context_of(self._config).options.timeout_scale
        is_ours = settings.method == "thread" or scale != 1 or has_our_mark(item, "timeout")
        self._send(Limit(settings.timeout * scale, 0 if is_ours else _GRACE_SECONDS))
        assert inside.stacks
        inside.stacks.expect(settings.timeout * scale)
        return is_ours or None

    @pytest.hookimpl(tryfirst=True, optionalhook=True)
    def pytest_timeout_cancel_timer(self) -> None:
        self._outbox.add(Limit(None))

    def pytest_warning_recorded(
        self, warning_message: warnings.WarningMessage, when: str, nodeid: str
    ) -> None:
        """Forwards a warning, unless the main process or the collector has the same one."""
        if when == "runtest" or (when == "collect" and self._finder):
            self._outbox.add(Warned.of(warning_message, when, nodeid))

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> Generator[None]:
        """Reports an exit status that a user's hook has set, since without -n that must count."""
        yield
        is_changed = session.exitstatus not in (
            exitstatus,
            pytest.ExitCode.OK,
            pytest.ExitCode.NO_TESTS_COLLECTED,
        )
        fault = f"a pytest_sessionfinish hook has set the exit status to {int(session.exitstatus)}"
        self._send(*([Fault(fault)] if is_changed and self._mode == "no" else ()))

    def pytest_keyboard_interrupt(self, excinfo: pytest.ExceptionInfo[BaseException]) -> None:
        self._send(Stop(str(excinfo.value), status=getattr(excinfo.value, "returncode", None)))

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        assert inside.stacks
        inside.stacks.close()
        self._outbox.close()
