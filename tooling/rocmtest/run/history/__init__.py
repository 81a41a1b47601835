"""Connects a run to the history of tests. The store is imported only if the run needs it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from rocmtest.errors import RocmtestError, SettingError
from rocmtest.model import Origin, Run
from rocmtest.run.context import Context
from rocmtest.run.screen import Line, Style

if TYPE_CHECKING:
    from rocmtest.run.history.results import OpenHistory


class History:
    def __init__(self, context: Context, origin: Callable[[], Origin]) -> None:
        self._context, self._origin, options = context, origin, context.options
        self._remarks: list[str] = []
        if options.record and (options.no_record or options.no_history):
            other = "--no-record" if options.no_record else "--no-history"
            raise SettingError(f"--record and {other} contradict each other")
        self._records = options.record and options.keeps_records
        if self._records and self._opened:
            self._opened.prepare()

    def shard_durations(self, tests: Sequence[str]) -> dict[str, float]:
        """Returns durations by the tests' own names. `tests` has the ids of all shards' tests."""
        shard = self._context.options.own_shard
        if not (shard and shard[1] > 1 and self._opened):
            return {}
        from rocmtest.run.history.division import shard_durations

        return shard_durations(self._context, self._opened, self._origin(), tests, shard)

    def latest_durations(self) -> dict[str, float]:
        """Returns the latest durations, for a run that passes them to its shards itself."""
        from rocmtest.run.history.division import latest_durations

        return latest_durations(self._context, self._opened) if self._opened else {}

    def before_reports(self, run: Run) -> Run:
        """Adds each failure's history to its result, and then stores the run under --record."""
        failures = (r for r in run.results if r.outcome.is_bad and not r.was_interrupted)
        if any(failures) and self._opened:
            run = self._opened.with_pasts(run)
        return self._opened.record(run) if self._records and self._opened else run

    def after_reports(self, run: Run) -> None:
        if self._records and self._opened:
            self._opened.upload(run)

    def summary(self) -> Iterator[Line]:
        if self._remarks:
            yield Line("history of tests", Style.HEADING)
            yield from map(Line, self._remarks)

    @cached_property
    def _opened(self) -> "OpenHistory | None":
        if self._context.options.no_history:
            return None
        from rocmtest.run.history.results import OpenHistory

        try:
            return OpenHistory(self._context, self._remarks)
        except RocmtestError as error:
            if self._context.options.record:
                raise
            self._remarks.append(f"The history of tests was not used: {error}")
            return None
