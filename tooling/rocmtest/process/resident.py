"""A long-lived program that we talk to through its standard input and output.

Each system has its own `Resident`, and its own way to get the stacks of such a program.
"""

import sys

if sys.platform == "win32":
    from rocmtest.process.windows.resident import Leftovers, OwnStacks, Resident
else:
    from rocmtest.process.linux.leftovers import Leftovers
    from rocmtest.process.linux.resident import OwnStacks, Resident

__all__ = ["Leftovers", "OwnStacks", "Resident"]
