"""Keeps the log of an extended run, fetches its baselines, and stores its results."""

import logging
import os
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from logging.handlers import RotatingFileHandler
from pathlib import Path
from typing import TYPE_CHECKING

from rocmtest.bench.case import AdapterInputs
from rocmtest.bench.credentials import outline_of
from rocmtest.bench.execute import Baselines
from rocmtest.bench.suites import Suite
from rocmtest.config.fields import Field
from rocmtest.errors import RocmtestError
from rocmtest.history.baseline import Baseline
from rocmtest.history.branches import why_aside
from rocmtest.history.payload import envelope_of, machine_fields, software_of
from rocmtest.history.records import Record, Scorecard, Series
from rocmtest.history.result_file import stamp, write_result_files
from rocmtest.history.store import History, open_history
from rocmtest.model import Origin, Outcome
from rocmtest.system.gpu import Gpu
from rocmtest.system.inventory import take_inventory
from rocmtest.system.vendors import vendor_of

if TYPE_CHECKING:
    from rocmtest.history.client import Api

#: The records of each test that has ended, by its id.
ByTest = Mapping[str, Sequence[Record]]
_log = logging.getLogger("rocmtest.extended")
_LEVELS = {
    Outcome.FAILED: logging.ERROR,
    Outcome.ERROR: logging.ERROR,
    Outcome.UNKNOWN: logging.WARNING,
}


def in_order(by_test: ByTest) -> list[Record]:
    return [record for _, records in sorted(by_test.items()) for record in records]


def hardware_name(gpu: Gpu | None, cpu: str) -> str:
    """Names the hardware by facts that no upgrade changes. Compute units show a partition."""
    if gpu is None:
        return f"host {cpu}"
    name = vendor_of(gpu.platform).model(gpu)
    units = gpu.compute_units and f"{gpu.compute_units} CUs"
    parts = (gpu.emulated and "emulated", gpu.physical_arch or gpu.arch, name, units, "on", cpu)
    return " ".join(str(part) for part in parts if part)


class Session:
    def __init__(
        self,
        inputs: AdapterInputs,
        suites: Sequence[Suite],
        command: str,
        *,
        branch: str = "",
        record: bool = True,
    ) -> None:
        self._inputs, self._config, self._command = inputs, inputs.config, command
        self._record = record
        self._why_aside = why_aside(branch, self._config.baseline_branches, inputs.settings.environ)
        self._branch = branch if self._why_aside else None
        self._started = time.time()
        #: The run prints these at its end.
        self.remarks = list(self._config.remarks)
        self._handler = self._open_log()
        inventory = take_inventory(inputs.settings, inputs.gpus)
        self._machine = inventory.report()
        hardware = {hardware_name(gpu, inventory.cpu.model) for gpu in (None, *inputs.gpus)}
        software = software_of(Field(machine_fields(self._machine), "this machine"))
        run_id = f"{stamp(self._started)}-{secrets.token_hex(3)}"
        _log.info("run %s on %s with %s", run_id, sorted(hardware), software)
        tests = [
            suite.name
            for suite in suites
            if suite.kind == "benchmark" and not all(missing for _, missing in suite.cases)
        ]
        baselines = self._baselines(tests, sorted(hardware))
        server = self._config.api.urls[0] if self._config.api and self._config.upload else ""
        self.baselines = Baselines(
            run_id if record else "", software, inventory.cpu.model, baselines, server
        )
        self._files: dict[tuple[str, str], Path] = {}
        self._running, self._is_queued = ExitStack(), False

    def _open_log(self) -> logging.Handler:
        wanted = self._config.logging
        handler: logging.Handler = logging.NullHandler()
        if wanted.folder:
            path = wanted.folder / f"test_executor_{stamp(self._started)}.log"
            try:
                wanted.folder.mkdir(parents=True, exist_ok=True)
                # With no backups the handler would never rotate, and the file would grow for ever.
                handler = RotatingFileHandler(
                    path, "a", wanted.largest, wanted.backups or 1, "utf-8", errors="replace"
                )
            except OSError as error:
                raise RocmtestError(f"cannot use Config.Core.LogDirectory: {error}") from error
            if not wanted.backups:
                handler.rotator = lambda full, _: os.remove(full)
        handler.setFormatter(logging.Formatter("%(asctime)s %(levelname)s %(message)s"))
        _log.addHandler(handler)
        _log.setLevel(wanted.level)
        _log.propagate = False
        return handler

    def _baselines(self, tests: Sequence[str], hardware: Sequence[str]) -> dict[Series, Baseline]:
        """Returns the server's baselines, including retired ones, and local ones for the rest."""
        # Opening it for writing reveals a read-only folder before the tests run.
        with open_history(self._config.results_dir, write=self._record) as history:
            ours = (s for s in history.series() if s.test in tests and s.hardware in hardware)
            found = {series: history.baseline(series, self._branch) for series in ours}
            waiting = self._uploads and bool(history.unsent())
        if self._config.api and (tests or waiting):
            try:
                api = self._config.api.answering()
                # The server's baselines would lack runs that are still waiting here.
                if not waiting or self._upload(api):
                    for test in tests:
                        found |= api.baselines(test, hardware)
                else:
                    self._warn("Judging by the local history alone")
            except RocmtestError as error:
                self._warn(f"Judging by the local history alone: {error}")
        return {series: known for series, known in found.items() if known}

    @property
    def _uploads(self) -> bool:
        return bool(self._record and self._config.api and self._config.upload)

    def _upload(self, api: "Api | None" = None) -> bool:
        """Uploads the waiting runs, and returns False if the server could not be reached."""
        from rocmtest.history.client import ApiError, Refused

        assert self._config.api
        try:
            if sent := (api or self._config.api.answering()).send_unsent(self._config.results_dir):
                self.remarks.append(f"Uploaded {sent} run{'s' if sent > 1 else ''}")
        except ApiError as error:
            self._warn(f"Not uploaded, and kept for next time: {error}")
            return isinstance(error, Refused)
        return True

    def _warn(self, message: str) -> None:
        _log.warning("%s", message)
        self.remarks.append(message)

    def note(self, record: Record) -> None:
        series = record.series
        _log.debug("%s: %s gave %s; see %s", series.name, series.case, record.samples, record.log)
        score = "" if record.score is None else f"{record.score:g} {series.unit}"
        words = filter(None, [series.name, record.word, score, record.reason])
        _log.log(_LEVELS.get(record.status, logging.INFO), "%s", " ".join(words))

    def save(self, by_test: ByTest, origin: Origin, latest: str) -> None:
        """Stores the results when the test `latest` ends, since a killed run cannot do so later."""
        if not self._record:
            return
        suites = {record.series.test for record in by_test[latest]}
        changed = [r for r in in_order(by_test) if r.series.test in suites]
        self._keep({latest: by_test[latest]}, self._scorecard(changed, origin, complete=False))

    def finish(self, by_test: ByTest, origin: Origin, *, complete: bool, upload: bool) -> None:
        run = self._scorecard(in_order(by_test), origin, complete=complete)
        if not run.records:
            return
        if not self._record:
            self.remarks.append("Nothing was stored or uploaded, because of --no-record")
            return
        self._keep(by_test, run)
        self._running.close()
        self.remarks.append(f"Run {run.id} is in {self._config.results_dir}")
        if run.aside:
            local = " and is not uploaded" if self._uploads else ""
            self.remarks.append(f"The run is not part of the baseline{local}: {self._why_aside}")
        if self._is_queued and upload:
            self._upload()
        elif self._is_queued:
            self._warn("Not uploaded, and kept for next time: the run was interrupted")

    def _scorecard(self, records: Sequence[Record], origin: Origin, *, complete: bool) -> Scorecard:
        # A tool that is not installed has no results to keep.
        kept = tuple(r for r in records if r.kind != "benchmark" or r.status is not Outcome.SKIPPED)
        artifact, known = self._inputs.settings.environ.get("ARTIFACT_RUN_ID", ""), self.baselines
        about = (origin, complete, bool(self._why_aside))
        return Scorecard(known.run_id, self._started, artifact, known.software, kept, *about)

    def _keep(self, by_test: ByTest, run: Scorecard) -> None:
        folder = self._config.results_dir
        ran = {t: [r for r in own if r.status is not Outcome.SKIPPED] for t, own in by_test.items()}
        try:
            if any(ran.values()):
                with open_history(folder, write=True) as history:
                    history.update(run, ran)
                    # Servers take every upload for their baselines.
                    if self._uploads and not run.aside:
                        self._queue(history, run)
        finally:
            if self._config.save_json and run.records:
                families = self._inputs.settings.environ.get("AMDGPU_FAMILIES", "")
                write_result_files(folder, run, self._machine, families, self._files)

    def _queue(self, history: History, run: Scorecard) -> None:
        from rocmtest.history.client import run_lock

        if not self._is_queued:
            self._running.enter_context(run_lock(self._config.results_dir, run.id))
            self._is_queued = True
        deployment = {**self._config.labels, "testcase_command": outline_of(self._command)}
        history.queue(run.id, envelope_of(run, self._machine, deployment))

    def close(self) -> None:
        self._running.close()
        _log.removeHandler(self._handler)
        self._handler.close()
