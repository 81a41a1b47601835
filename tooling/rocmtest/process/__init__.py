"""Starts, times out and kills programs. No other package does, or knows how each system does it.

CTest imports this package once for each of our tests. The modules that are imported here therefore
avoid pathlib, dataclasses and typing until they need them, and a selftest checks that.
"""

from rocmtest.process.finished import Finished
from rocmtest.process.interrupts import interrupt_on_termination
from rocmtest.process.log import Log, strip_colour
from rocmtest.process.runner import CannotStart, capture, run, run_in_view
from rocmtest.process.this_system import adopt_orphans, kill_orphans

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
