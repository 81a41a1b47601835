"""Shows a run's result on GitHub Actions: as a step summary, and as annotations."""

import contextlib
import sys
from collections.abc import Mapping

from rocmtest.model import Run


def tell_github(run: Run, environ: Mapping[str, str]) -> list[str]:
    """Returns a warning for anything that failed. Outside GitHub Actions it imports nothing."""
    if environ.get("GITHUB_ACTIONS") == "true":
        from rocmtest.reports.annotations import annotations

        # GitHub reads both streams. This uses stderr, because a script may be parsing stdout.
        with contextlib.suppress(OSError):
            if lines := list(annotations(run, environ)):
                sys.stdout.flush()
                sys.stderr.buffer.write("\n".join(["", *lines, ""]).encode(errors="replace"))
                sys.stderr.flush()
    if not environ.get("GITHUB_STEP_SUMMARY"):
        return []
    from rocmtest.reports.step_summary import publish, run_markdown

    return publish(run_markdown(run), environ)
