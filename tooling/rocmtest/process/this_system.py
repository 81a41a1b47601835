"""What `linux/` and `windows/` each give for running programs. `guard` and `locking` do likewise.

A `Family` is a program together with all that it starts. `PROGRAMS` are those of this process.
"""

import sys

if sys.platform == "win32":
    from rocmtest.process.windows.family import PROGRAMS, Family, adopt_orphans, kill_orphans
    from rocmtest.process.windows.waiting import Pump, Stop
else:
    from rocmtest.process.linux.descendants import PROGRAMS, adopt_orphans, kill_orphans
    from rocmtest.process.linux.family import Family
    from rocmtest.process.linux.waiting import Pump, Stop

__all__ = ["PROGRAMS", "Family", "Pump", "Stop", "adopt_orphans", "kill_orphans"]
