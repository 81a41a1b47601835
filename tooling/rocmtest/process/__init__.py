"""The only code that starts, times out and kills a program."""

from rocmtest.process.descendants import adopt_orphans, kill_orphans
from rocmtest.process.log import Log, strip_colour
from rocmtest.process.runner import (
    CannotStart,
    Finished,
    capture,
    interrupt_on_termination,
    run,
    run_in_view,
)

__all__ = [
    "CannotStart",
    "Finished",
    "Log",
    "adopt_orphans",
    "capture",
    "interrupt_on_termination",
    "kill_orphans",
    "run",
    "run_in_view",
    "strip_colour",
]
