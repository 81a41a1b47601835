"""GitHub's workflow commands that show each cause of failure at its file and line."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from rocmtest.model import Result, Run, naming, own_name
from rocmtest.process import strip_colour
from rocmtest.reports.causes import by_cause
from rocmtest.reports.places import place_of
from rocmtest.reports.summary import reasons

# GitHub keeps ten errors of a step, and cuts a message at 4,096 characters. A failed step's exit
# code becomes an error too, and a character beyond U+FFFF counts as two.
_MOST, _LONGEST_MESSAGE, _LONGEST_TITLE = 9, 2000, 120
_IN_A_MESSAGE = {ord(each): f"%{ord(each):02X}" for each in "%\r\n"}
_IN_A_PROPERTY = _IN_A_MESSAGE | {ord(each): f"%{ord(each):02X}" for each in ":,"}


def annotations(run: Run, environ: Mapping[str, str]) -> Iterator[str]:
    groups, room = by_cause(run.results), _MOST
    if run.exit_status and (faults := reasons(run)):
        yield _error("\n".join(faults), title="This run does not pass")
        room -= 1
    shown = groups if len(groups) <= room else groups[: room - 1]
    workspace = Path(environ.get("GITHUB_WORKSPACE") or ".").absolute()
    yield from (_of_a_cause(group, workspace) for group in shown)
    if others := groups[len(shown) :]:
        lines = (f"{own_name(group[0].id)}: {group[0].message}" for group in others)
        yield _error("\n".join(lines), title=f"{len(others)} more causes of failure")


def _of_a_cause(group: Sequence[Result], workspace: Path) -> str:
    first, names = group[0], [own_name(result.id) for result in group]
    more = f" and {len(group) - 1} more" if group[1:] else ""
    lines = [first.message, *naming("Also in", names[1:])]
    lines.append(first.details.removeprefix(first.message).strip("\n"))
    place = place_of(first, workspace)
    where = {"file": place.path, "line": str(place.line)} if place else {}
    return _error("\n".join(filter(None, lines)), **where, title=names[0][:_LONGEST_TITLE] + more)


def _error(message: str, **properties: str) -> str:
    pairs = (f"{name}={text.translate(_IN_A_PROPERTY)}" for name, text in properties.items())
    text = strip_colour(message[:_LONGEST_MESSAGE]).translate(_IN_A_MESSAGE)
    return f"::error {','.join(pairs)}::{text}"
