"""Words the failures of all checks alike."""

import difflib
from collections.abc import Iterable, Sequence

from rocmtest.traces.errors import TraceCheckError

__all__ = ["near", "table", "verdict"]

_LINES_SHOWN = 40
_NAMES_SHOWN = 5
# Comparing is quadratic, and the names of template kernels run to thousands of characters.
_CHARACTERS_COMPARED = 120


def near(name: str, found: Iterable[str]) -> str:
    """A clause that names the near misses, or nothing."""
    wanted = name.lower()[:_CHARACTERS_COMPARED]
    names = {other.lower()[:_CHARACTERS_COMPARED]: other for other in found if other}
    close = difflib.get_close_matches(wanted, names, _NAMES_SHOWN)
    close += sorted((other for other in names if wanted in other), key=len)
    shown = [repr(names[other]) for other in dict.fromkeys(close)][:_NAMES_SHOWN]
    return f"; nearest: {', '.join(shown)}" if shown else ""


def table(rows: Iterable[Sequence[object]]) -> str:
    return "\n".join(f"| {' | '.join(map(str, row))} |" for row in rows)


def verdict(source: str, failures: Sequence[str], printout: str) -> str:
    if not failures:
        return printout
    lines = printout.splitlines()
    if len(lines) > _LINES_SHOWN:
        lines[_LINES_SHOWN:] = [f"... and {len(lines) - _LINES_SHOWN} more"]
    found = ["found:", *lines] if lines else []
    raise TraceCheckError("\n".join([f"{source}:", *(f"  {f}" for f in failures), *found]))
