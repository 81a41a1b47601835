"""Appends each event to the journal, from which the reports are made."""

from collections.abc import Sequence
from dataclasses import replace

from rocmtest.model import Result, Run, own_name
from rocmtest.reports.journal import JOURNAL, Journal
from rocmtest.run import events
from rocmtest.run.context import Context
from rocmtest.run.results import Tally
from rocmtest.system.driver_watch import DriverWatch


class Recorder:
    def __init__(self, context: Context, driver: DriverWatch) -> None:
        self._context, self._driver = context, driver
        self._journal = Journal(context.output / JOURNAL)
        context.resources.callback(self._journal.close)
        self._tally = Tally() if context.options.is_repeating else None
        self._has_real_gpus = bool(context.gpus.gpus) and not context.machine.emulator
        #: This has a message about each retired GPU, by its label.
        self.retirements: dict[str, str] = {}
        #: Each worker sets up a session's fixtures, so the same property may come several times.
        self.properties: dict[tuple[str, str], None] = {}

    def __call__(self, event: events.Event) -> None:
        if isinstance(event, events.Finished):
            result = self._driver.with_its_lines(event.result)
            result = self._tally.with_earlier_rounds(result) if self._tally else result
            # Only the plain passes of a batch come without an observation.
            self._journal.append(result, may_wait=bool(event.test and not event.seen))
        elif isinstance(event, events.Started):
            self._journal.note_start(event.id, event.after, event.ended)
            self._driver.catch_up()
            if self._has_real_gpus and event.devices:  # The test may crash the whole machine.
                self._journal.sync()
        elif isinstance(event, events.Retired):
            line = f"GPU {event.label} was retired after {own_name(event.after)}: {event.why}"
            self.retirements.setdefault(event.label, line)
        elif isinstance(event, events.Property):
            self.properties[event.name, event.value] = None
        elif isinstance(event, events.Progress):
            self._journal.flush()
            self._driver.catch_up()

    def describe(self, run: Run, to_run: Sequence[str] = ()) -> None:
        """Records the run's description, so that the warden can report on it if it dies."""
        self._journal.describe(replace(run, not_started=tuple(to_run)))

    def results(self) -> list[Result]:
        return self._journal.read()

    @property
    def losses(self) -> list[str]:
        fault = self._journal.fault
        return [f"{JOURNAL} could not be written: {fault}"] if fault else []
