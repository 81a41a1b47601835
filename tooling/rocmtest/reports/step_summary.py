"""Markdown for GitHub's step summary."""

import html
import re
from collections.abc import Iterator, Mapping, Sequence

from rocmtest.model import Comparison, Result, Run, naming, own_name
from rocmtest.process import strip_colour
from rocmtest.reports.causes import by_cause
from rocmtest.reports.compare import conclusion, sections
from rocmtest.reports.lists import shortened
from rocmtest.reports.summary import counted, gpu_use, reasons, remarks, totals, unfinished

#: GitHub drops the whole summary of a step if it is any larger.
_MOST_BYTES = 1 << 20
_CUT = b"\n\nThe rest is left out, since GitHub shows at most 1 MiB.\n"
_MOST_ROWS, _LONGEST_CELL = 100, 300
_MOST_CAUSES, _MOST_NAMES, _MOST_REMARKS, _LONGEST_TEXT = 50, 20, 30, 3000


def plain(text: str) -> str:
    """Escapes a text so that it fits in a table cell and nothing in it is markup."""
    line = re.sub(r"[\x00-\x1f\x7f-\x9f]+", " ", strip_colour(text))
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", line)


def add_to_step_summary(environ: Mapping[str, str], markdown: str) -> None:
    """Appends as much as fits. Earlier commands of the step may have used up much of the room."""
    if path := environ.get("GITHUB_STEP_SUMMARY"):
        with open(path, "ab") as file:
            data = markdown.encode(errors="replace")
            room = _MOST_BYTES - (file.tell() if file.seekable() else 0)
            if len(data) > room:
                whole_lines = data[: max(room - len(_CUT), 0)].rpartition(b"\n")[0]
                data = whole_lines + _CUT if room >= len(_CUT) else b""
            file.write(data)


def publish(markdown: str, environ: Mapping[str, str]) -> list[str]:
    """Adds to the step summary, and returns a warning if that fails."""
    try:
        add_to_step_summary(environ, markdown)
    except OSError as error:
        return [f"GITHUB_STEP_SUMMARY could not be written: {error}"]
    return []


def run_markdown(run: Run) -> str:
    """Describes a run. The most important facts come first, since the end may be cut off."""
    counts = totals(run.results)
    which = f"Shard {run.shard[0]}/{run.shard[1]}" if run.shard else "The run"
    verdict = "does not pass" if run.exit_status else "passes"
    numbers = ", ".join(counted(count, word) for word, count in counts.items()) or "no tests"
    lines = [f"\n### {which} {verdict}: {numbers}", ""]
    facts = [*reasons(run), *unfinished(run.results, run.not_started), *run.warnings]
    facts = [*facts[:_MOST_REMARKS], gpu_use(run.results), f"It took {run.seconds:,.1f} s"]
    lines += [*(f"- {plain(fact[:_LONGEST_TEXT])}" for fact in facts), ""]
    lines += _failures(by_cause(run.results))
    for title, each in remarks(run.results):
        lines += _folded(title, [line[:_LONGEST_CELL] for line in shortened(each, _MOST_REMARKS)])
    return "\n".join([*lines, comparison_markdown(run.comparison) if run.comparison else ""])


def comparison_markdown(comparison: Comparison) -> str:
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


def _failures(groups: Sequence[Sequence[Result]]) -> Iterator[str]:
    if not groups:
        return
    shown, others = groups[:_MOST_CAUSES], groups[_MOST_CAUSES:]
    yield from ("| Failures | Cause | First test |", "|--:|---|---|")
    for first, *rest in shown:
        cells = (plain(text[:_LONGEST_CELL]) for text in (first.message, own_name(first.id)))
        yield f"| {len(rest) + 1} | {' | '.join(cells)} |"
    if others:
        yield f"| {sum(map(len, others))} | {len(others)} more causes | |"
    yield ""
    for first, *rest in shown:
        names = [own_name(result.id)[:_LONGEST_CELL] for result in rest]
        texts = [first.details[:_LONGEST_TEXT] or first.message, first.output[-_LONGEST_TEXT:]]
        texts += [first.stack[:_LONGEST_TEXT], *naming("Also in", names, _MOST_NAMES)]
        texts += [first.repeat and f"Repeat with: {first.repeat}"[:_LONGEST_TEXT]]
        yield from _folded(own_name(first.id), [f"{text.rstrip()}\n" for text in texts if text])


def _folded(title: str, texts: Sequence[str]) -> list[str]:
    """Makes a collapsed section. Its text is indented as code, since text could close a fence."""
    lines = re.split(r"\r\n?|\n", strip_colour("\n".join(texts)).strip("\n"))
    summary = html.escape(" ".join(title[:_LONGEST_CELL].split()))
    code = (f"    {line}" for line in lines)
    return [f"<details><summary>{summary}</summary>", "", *code, "", "</details>", ""]
