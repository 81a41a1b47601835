"""OTF2 archives: an anchor file, its definitions, and a file of events for each location."""

from array import array
from collections import Counter as Tally
from dataclasses import dataclass
from operator import itemgetter
from pathlib import Path

from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, gc_paused, read_bytes
from rocmtest.traces.model import (
    UNFINISHED,
    Annotations,
    Counter,
    Problem,
    ProblemKind,
    Slices,
    Trace,
    Track,
    losses,
)
from rocmtest.traces.otf2.definitions import Definitions, LocalDefinitions
from rocmtest.traces.otf2.events import Attributes, Timeline, Visit

__all__ = ["Archive", "Categories", "parse_archive", "parse_otf2"]

NO_CATEGORY = "unk"


@dataclass(frozen=True)
class Archive:
    definitions: Definitions
    timelines: list[Timeline]
    lost: Tally[str]


class Categories:
    """Finds the attribute named `category`, which is where rocprofv3 puts it."""

    def __init__(self, definitions: Definitions) -> None:
        attributes = definitions.tables["attribute"].values()
        self._keys = [attribute for attribute in attributes if attribute.name == "category"]

    def of(self, entered: Attributes | None, left: Attributes | None) -> str:
        for key in self._keys:
            if entered and key in entered:
                return str(entered[key])
            if left and key in left:
                return str(left[key])
        return NO_CATEGORY


def parse_archive(anchor: StrPath, data: bytes) -> Archive:
    definitions = Definitions(Path(anchor), data)
    folder = Path(anchor).with_suffix("")
    has_local_definitions = any(folder.glob("*.def"))
    archive = Archive(definitions, [], Tally())
    for ref, location in definitions.tables["location"].items():
        events = folder / f"{ref}.evt"
        if not location.number_of_events and not events.exists():
            continue
        local = LocalDefinitions(definitions)
        if has_local_definitions:
            local.read(events.with_suffix(".def"))
        timeline = Timeline(location, local, archive.lost)
        with gc_paused():
            timeline.read(events, read_bytes(events), definitions.event_chunk_size)
        missing = max(location.number_of_events - timeline.event_count, 0)
        archive.lost[f"events that location {location.name!r} declares but lacks"] += missing
        archive.timelines.append(timeline)
    return archive


def parse_otf2(anchor: StrPath, data: bytes) -> Trace:
    try:
        with gc_paused():
            return _trace(parse_archive(anchor, data))
    except OverflowError:
        raise TraceError(f"{anchor}: damaged: a timestamp does not fit in 63 bits") from None


def _trace(archive: Archive) -> Trace:
    visits: list[Visit] = []
    tracks: list[int] = []
    for number, timeline in enumerate(archive.timelines):
        # A parent is left after its children, and comes before those that start with it.
        visits += sorted(timeline.visits, key=itemgetter(3))
        tracks += [number] * len(timeline.visits)
    order = sorted(range(len(visits)), key=[visit[1] for visit in visits].__getitem__)
    visits = [visits[index] for index in order]
    category = Categories(archive.definitions).of
    slices = Slices(
        [category(visit[4], visit[5]) for visit in visits],
        [visit[0].name for visit in visits],
        array("q", map(itemgetter(3), visits)),
        array("q", map(itemgetter(1), visits)),
        array("q", [UNFINISHED if v[2] is None else v[2] - v[1] for v in visits]),
        array("q", map(tracks.__getitem__, order)),
    )
    on_enter, on_leave = (list(map(itemgetter(column), visits)) for column in (4, 5))

    def annotations(index: int) -> Annotations:
        attributes = {**(on_enter[index] or {}), **(on_leave[index] or {})}
        return {key.name: getattr(value, "name", value) for key, value in attributes.items()}

    return Trace(
        str(archive.definitions.anchor),
        "otf2",
        slices,
        [Track(_track_name(timeline)) for timeline in archive.timelines],
        [
            Counter.of(f"{member.name} ({_track_name(timeline)})", member.unit, samples)
            for timeline in archive.timelines
            for member, samples in timeline.samples.items()
        ],
        (*_flaws(visits, slices), *losses(archive.lost)),
        archive.definitions.ticks_per_second,
        annotations,
    )


def _track_name(timeline: Timeline) -> str:
    location = timeline.location
    return f"{location.group.name}: {location.name}" if location.group else location.name


def _flaws(visits: list[Visit], slices: Slices) -> list[Problem]:
    flawed = (visit for visit, dur in zip(visits, slices.dur, strict=True) if dur < 0)
    return [
        Problem(ProblemKind.UNFINISHED, f"{name!r} never ends", count)
        if unfinished
        else Problem(ProblemKind.NEGATIVE_DURATION, f"{name!r} ends before it starts", count)
        for (name, unfinished), count in Tally((v[0].name, v[2] is None) for v in flawed).items()
    ]
