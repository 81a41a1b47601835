"""A chart of a benchmark's scores, for both pages. trend_chart.html draws it."""

from collections.abc import Sequence
from dataclasses import dataclass

from rocmtest.model import Trend

# The plot's edges within the picture, which trend_chart.html makes 400 by 150.
_LEFT, _RIGHT, _TOP, _BOTTOM = 70, 390, 10, 125


@dataclass(frozen=True)
class Dot:
    """One run."""

    #: This is None if the run gave no score.
    score: float | None
    #: Shown under the chart when the dot is chosen, and in the list of runs.
    note: str
    #: A CSS class, for which the page sets the colour `--status`.
    status: str = ""
    accepted: bool = False
    #: Whether ROCm, the driver or the like differ from the run before.
    software_changed: bool = False


@dataclass(frozen=True)
class Plot:
    #: Each point is an x, a y and a dot.
    points: list[tuple[float, float, Dot]]
    #: Each tick is a height and its label.
    ticks: list[tuple[float, str]]
    baseline_y: float | None


def chart_of(trend: Trend) -> tuple[Plot, str]:
    """Returns the chart for a run's own report, and a sentence on the last score."""
    *past, last = trend.scores
    dots = [
        Dot(score, f"{len(past) - index} before this run: {score:g} {trend.unit}")
        for index, score in enumerate(past)
    ]
    dots.append(Dot(last, f"This run: {last:g} {trend.unit}", trend.verdict))
    return plot_of(dots, trend.baseline), standing(last, trend.baseline, trend.unit, trend.flag)


def standing(score: float, baseline: float | None, unit: str, flag: str) -> str:
    """Compares a score with its baseline in words, since a bare sign would be ambiguous."""
    if not baseline:
        return f"{score:g} {unit}"
    if not (percent := round(100 * (score - baseline) / baseline, 1)):
        return f"{score:g} {unit}, level with the baseline of {baseline:g} {unit}"
    side = "above" if percent > 0 else "below"
    merit = "better" if (percent > 0) == (flag == "H") else "worse"
    return (
        f"{score:g} {unit}, {abs(percent):g}% {side} the baseline of {baseline:g} {unit} ({merit})"
    )


def plot_of(dots: Sequence[Dot], baseline: float | None = None) -> Plot:
    """Places the dots, which are oldest first. One must have a score, and others may lack it."""
    levels = [level for level in (*(dot.score for dot in dots), baseline) if level is not None]
    # The axis reaches at least 5% each way, so that a steady series looks steady.
    middle = (min(levels) + max(levels)) / 2
    reach = max(max(levels) - middle, middle * 0.05) or 1

    def height(score: float | None) -> float:
        if score is None:
            return _BOTTOM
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
    """Formats a level so that it fits the margin, as 97.19k instead of 9.719e+04."""
    for size, prefix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if level >= size:
            return f"{level / size:.4g}{prefix}"
    return f"{level:.2e}" if 0 < level < 0.01 else f"{level:.4g}"
