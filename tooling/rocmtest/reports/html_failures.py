"""Groups the failures by cause for the page, and finds their logs and their fatal lines."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from rocmtest.model import Attempt, Outcome, Result
from rocmtest.process import strip_colour
from rocmtest.process.conventions import way_to
from rocmtest.process.fatal_lines import fatal_place
from rocmtest.reports.causes import by_cause

# When everything fails, the page must still open.
_MOST_SHOWN, _MOST_TEXT = 2000, 20_000_000
_QUIET = (Outcome.PASSED, Outcome.SKIPPED)
_SCRIPTS = ("repeat.sh", "repeat.cmd")
_MOST_LINKS = 12
_COMMAND = re.compile(r"^\$ .*", re.MULTILINE)
_ERROR = re.compile(r"(?:error|Error|ERROR):")


class Text(NamedTuple):
    title: str
    before: str
    #: The line that the page scrolls to, if there is one.
    fatal: str = ""
    after: str = ""


class Failure(NamedTuple):
    #: Its place among the run's results.
    index_in_run: int
    result: Result
    texts: list[Text]
    #: Names of files in its folder, with their addresses.
    links: list[tuple[str, str]]


class Cause(NamedTuple):
    title: str
    size: int
    #: The failures that the page has room for.
    shown: list[Failure]


def failures_of(results: Sequence[Result], folder: Path) -> dict[str, list[Cause]]:
    """Groups the failures into the page's sections.

    When room is short, every cause that fails the run shows one test before any shows a second.
    """
    unusual = {
        index: result
        for index, result in enumerate(results)
        if result.outcome not in _QUIET or len(result.attempts) > 1
    }
    some = unusual.values()
    groups = {
        "Failures": by_cause(some),
        "Failures in quarantine": [[r] for r in some if r.outcome is Outcome.QUARANTINED],
        "Failed attempts of flaky tests": [[r] for r in some if r.flaky],
    }
    every = [group for own in groups.values() for group in own]
    ranks = {id(result): rank for group in every for rank, result in enumerate(group)}
    waiting = [
        (not result.outcome.is_bad, ranks[id(result)], index)
        for index, result in unusual.items()
        if id(result) in ranks
    ]
    shown, room = {}, _MOST_TEXT
    for *_, index in sorted(waiting)[:_MOST_SHOWN]:
        result = results[index]
        texts = list(_texts(result)) if room > 0 else []
        room -= sum(len(part) for text in texts for part in text)
        shown[id(result)] = Failure(index, result, texts, _links(result, folder))
    return {
        title: [
            Cause(_title(group[0]), len(group), [shown[id(r)] for r in group if id(r) in shown])
            for group in own
        ]
        for title, own in groups.items()
        if own
    }


def _title(result: Result) -> str:
    return result.attempts[0].message if result.flaky else result.message


def _texts(result: Result) -> Iterator[Text]:
    if result.details.strip() not in ("", result.message):
        yield _marked("Details", result.details, "")
    for title, text in (("Stack", result.stack), ("Kernel log", result.kernel_log)):
        if text:
            yield Text(title, text)
    if result.output:
        yield _marked("Output", result.output, result.message)
    for number, attempt in enumerate(result.attempts[:-1], 1):
        text = attempt.output or attempt.message
        yield _marked(_title_of_attempt(number, attempt), text, attempt.message)


def _title_of_attempt(number: int, attempt: Attempt) -> str:
    where = f" on GPU {', '.join(attempt.devices)}" if attempt.devices else ""
    return f"Attempt {number}, which failed{where}"


def _marked(title: str, text: str, headline: str) -> Text:
    """Splits a text at its fatal line. Without a `headline`, that line must be surely fatal."""
    text = strip_colour(text)
    # The commands in a transcript may well quote what their programs go on to print.
    printed = _COMMAND.sub(lambda command: " " * len(command[0]), text)
    at = fatal_place(printed, strip_colour(headline))
    if at < 0 and headline:  # This takes the last error, or else the line on how it ended.
        at = max((m.start() for m in _ERROR.finditer(printed)), default=len(text.rstrip()) - 1)
    if at < 0 or text.startswith("[exited with 0;", text.rfind("\n", 0, at) + 1):
        return Text(title, text)
    start, end = text.rfind("\n", 0, at) + 1, f"{text}\n".index("\n", at)
    return Text(title, text[:start], text[start:end], text[end:])


def _links(result: Result, page_folder: Path) -> list[tuple[str, str]]:
    links = _links_into(result.folder, page_folder)
    for number, attempt in enumerate(result.attempts[:-1], 1):
        found = _links_into(attempt.folder, page_folder)
        links += [(f"{name} of attempt {number}", address) for name, address in found]
    return links


def _links_into(folder: str | None, page_folder: Path) -> list[tuple[str, str]]:
    """Makes relative links, which still work when the output folder has been moved."""
    try:
        names = os.listdir(folder) if folder else []
    except OSError:
        return []
    ours = (name for name in names if name.endswith(".log") or name in _SCRIPTS)
    chosen = sorted(ours, key=lambda name: (not name.startswith("output"), len(name), name))
    way = Path(way_to(folder or ".", page_folder))
    start = way.as_uri() if way.is_absolute() else quote(os.fsencode(way.as_posix()))
    return [(name, f"{start}/{quote(os.fsencode(name))}") for name in chosen[:_MOST_LINKS]]
