"""The only code that starts, times out and kills a program, and that knows the system's way.

CTest pays for importing this package once for every test of ours. So the modules named here keep
clear of pathlib, dataclasses and typing until they are needed; a selftest holds them to that.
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
