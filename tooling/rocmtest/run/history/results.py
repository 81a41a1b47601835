"""Looks up a run's failures in the history, and records the run's results there."""

from contextlib import suppress
from dataclasses import replace

from rocmtest.bench.config import Config, load_config
from rocmtest.errors import RocmtestError
from rocmtest.history.nights.from_run import cell_of, name_of, nights_of, place_of
from rocmtest.history.nights.keeper import ARCH_VARIABLE, Keeper, is_without_tests
from rocmtest.history.nights.night import BAD, Place
from rocmtest.history.nights.store import open_store
from rocmtest.model import ExitStatus, Run
from rocmtest.model.judging import with_losses
from rocmtest.reports.pasts import with_past
from rocmtest.run.context import Context
from rocmtest.run.description import system_of
from rocmtest.text import readable
from rocmtest.workspace.project import Project


class OpenHistory:
    def __init__(self, context: Context, remarks: list[str]) -> None:
        """Messages for the summary are appended to `remarks`."""
        self._context, environ = context, context.settings.environ
        self.keeper = Keeper.of(_config_of(context), environ)
        own = place_of(system_of(context))
        self.place = Place(
            readable(environ.get(ARCH_VARIABLE, "")).strip().lower() or own.arch, own.os
        )
        self.remarks = remarks

    def prepare(self) -> None:
        """Opens the store, so that an unusable folder is reported before the tests run."""
        with open_store(self.keeper.folder, write=True):
            pass

    def with_pasts(self, run: Run) -> Run:
        states = {r.id: cell_of(r).state for r in run.results if r.outcome.is_bad}
        failures = {name_of(test): state for test, state in states.items() if state in BAD}
        said = self._pasts(run, failures) if failures else {}
        pasts = {test: past for test in states if (past := said.get(name_of(test)))}
        if not pasts:
            return run
        results = (with_past(r, pasts[r.id]) if r.id in pasts else r for r in run.results)
        return replace(run, results=tuple(results))

    def record(self, run: Run) -> Run:
        """Stores the run and returns it. If it cannot be stored, the returned run has a fault."""
        keeper = self.keeper
        try:
            added = keeper.add([replace(each, place=self.place) for each in nights_of(run)])
        except RocmtestError as error:
            return with_losses(run, f"its results could not be recorded: {error}")
        self.remarks.append(f"Results recorded for {self.place} in {keeper.folder}: {added}")
        if why := keeper.why_aside(run.origin):
            self.remarks.append(f"They are set aside: {why}")
        return run

    def upload(self, run: Run) -> None:
        if run.exit_status == ExitStatus.INTERRUPTED:
            return  # Whoever interrupts a run will not wait for a server. The next run sends it.
        try:
            if self.keeper.upload():
                self.remarks.append(f"They were uploaded to {self.keeper.server.urls[0]}")
        except RocmtestError as error:
            self.remarks.append(f"They were not uploaded, and are kept for next time: {error}")

    def _pasts(self, run: Run, failures: dict[str, str]) -> dict[str, str]:
        """Returns each failure's history from the server, or else from the local folder."""
        keeper = self.keeper
        if keeper.api and run.exit_status != ExitStatus.INTERRUPTED:
            try:
                if self._context.options.record:
                    self._upload_waiting()
                if said := keeper.pasts_on_server(self.place, failures):
                    return said
            except RocmtestError as error:
                if not is_without_tests(error):
                    self.remarks.append(f"The server's history of tests was not used: {error}")
        try:
            return keeper.pasts_here(self.place, run.origin.branch, failures)
        except RocmtestError as error:
            self.remarks.append(f"The history of tests was not used: {error}")
            return {}

    def _upload_waiting(self) -> None:
        """Uploads the waiting runs first, or the server would call an old failure new."""
        with suppress(RocmtestError):  # The upload at the end tries again, and reports.
            self.keeper.upload()


def _config_of(context: Context) -> Config:
    """Loads the same config.yml as `rocmtest history` would, even if the run has no project."""
    project = context.subject.project or Project.shipped() or Project.around(context.options.here)
    return load_config(context.settings, context.options.extended_config, project)
