"""The geometry of a chart of a benchmark's scores. trend_chart.html draws it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

#: Where a page's template loader finds trend_chart.html.
TEMPLATES = Path(__file__).parent
# The plot's edges within the picture, which trend_chart.html makes 400 by 150.
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 390, 10, 125


@dataclass(frozen=True)
class Dot:
    """One run's score."""

    score: float
    #: Shown when the dot is pointed at.
    note: str
    #: A CSS class, for which the page sets the colour `--status`.
    status: str = ""
    accepted: bool = False
    #: Whether ROCm, the driver or the like differ from the run before.
    software_changed: bool = False


@dataclass(frozen=True)
class Plot:
    #: Each dot, after its x and y.
    points: list[tuple[float, float, Dot]]
    #: Heights, with their labels.
    ticks: list[tuple[float, str]]
    baseline_y: float | None


def plot_of(dots: Sequence[Dot], baseline: float | None = None) -> Plot:
    """`dots` are oldest first, and there is at least one."""
    levels = [dot.score for dot in dots] + ([] if baseline is None else [baseline])
    # At least 5% each way, so that a steady series looks steady.
    middle = (min(levels) + max(levels)) / 2
    reach = max(max(levels) - middle, middle * 0.05) or 1

    def height(score: float) -> float:
        return round((_TOP + _BOTTOM) / 2 - (score - middle) / reach * (_BOTTOM - _TOP) / 2, 1)

    def across(index: int) -> float:
        last = len(dots) - 1
        return round(_RIGHT - (_RIGHT - _LEFT) * (last - index) / max(last, 1), 1)

    return Plot(
        [(across(index), height(dot.score), dot) for index, dot in enumerate(dots)],
        [(height(level), _label(level)) for level in (middle - reach, middle, middle + reach)],
        None if baseline is None else height(baseline),
    )


def _label(level: float) -> str:
    """Short enough for the margin: 97.19k, not 9.719e+04."""
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if level >= size:
            return f"{level / size:.4g}{prefix}"
    return f"{level:.2e}" if 0 < level < 0.01 else f"{level:.4g}"
