"""The way in that the user took."""

import sys
from collections.abc import Sequence
from typing import NamedTuple


class EntryPoint(NamedTuple):
    #: The command that starts another run in the same way.
    launcher: Sequence[str] = (sys.executable, "-m", "rocmtest", "run")
    pytest_args: Sequence[str] = ()
    pyz: str = ""
    #: False when some other program has called us, which must not be forked.
    owns_process: bool = False
