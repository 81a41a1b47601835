"""The data from which the page's scripts draw its table and its timeline.

It is in columns, with each repeated text stored once, so that a test costs little more than its id.
"""

import json

from markupsafe import Markup

from rocmtest.model import Result, Run
from rocmtest.process import strip_colour
from rocmtest.reports.summary import word_for
from rocmtest.reports.timeline import Timeline


def data_of(run: Run, timeline: Timeline) -> Markup:
    """JSON that is safe inside a <script>."""
    states: dict[tuple[str, str], int] = {}
    own = [*map(_state, run.results), *[("never started", "")] * len(run.not_started)]
    data = {
        "ids": [*(result.id for result in run.results), *run.not_started],
        "state": [states.setdefault(state, len(states)) for state in own],
        "states": [(word, strip_colour(why)) for word, why in states],
        "tracks": [
            {
                **track._asdict(),
                "tests": [bar.result for bar in bars],
                "starts": [round(bar.start * 1000) for bar in bars],
                "lengths": [round(bar.seconds * 1000) for bar in bars],
            }
            for track, bars in timeline.items()
        ],
    }
    return Markup(json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"))


def _state(result: Result) -> tuple[str, str]:
    """Its outcome, and why."""
    why = result.message or result.doubt
    if result.flaky:
        why = f"flaky: {result.attempts[0].message}"
    if result.excuse and result.excuse.reason not in why:
        why = f"{why} ({result.excuse.kind}: {result.excuse.reason})".strip()
    return word_for(result), why
