"""Markdown for GitHub's step summary."""

import re
from collections.abc import Mapping
from dataclasses import replace

from rocmtest.model import Comparison, Run
from rocmtest.process import strip_colour
from rocmtest.reports.compare import compare, conclusion, sections

# GitHub drops a summary of over 1 MiB.
_MOST_ROWS, _LONGEST_CELL = 100, 300


def plain(text: str) -> str:
    """As one line of a table, in which nothing is markup."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", strip_colour(text))
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", line)


def add_to_step_summary(environ: Mapping[str, str], markdown: str) -> None:
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "a", encoding="utf-8", errors="replace") as file:
            file.write(markdown)


def with_comparison(run: Run, old: Run, environ: Mapping[str, str]) -> Run:
    """The comparison also goes to the step summary."""
    comparison = compare(old, run)
    warnings = (*run.warnings, *publish(comparison, environ))
    return replace(run, comparison=comparison, warnings=warnings)


def publish(comparison: Comparison, environ: Mapping[str, str]) -> list[str]:
    """Returns a warning if it could not."""
    try:
        add_to_step_summary(environ, _markdown(comparison))
    except OSError as error:
        return [f"GITHUB_STEP_SUMMARY could not be written: {error}"]
    return []


def _markdown(comparison: Comparison) -> str:
    lines = [f"### Compared with {plain(comparison.against)}", "", conclusion(comparison), ""]
    for title, _, changes in sections(comparison):
        lines += [f"| {title} | |", "|---|---|"]
        for change in changes[:_MOST_ROWS]:
            cells = (plain(text[:_LONGEST_CELL]) for text in (change.name, change.note))
            lines.append(f"| {' | '.join(cells)} |")
        if len(changes) > _MOST_ROWS:
            lines.append(f"| and {len(changes) - _MOST_ROWS} more | |")
        lines.append("")
    return "\n".join(lines) + "\n"
