"""OTF2 archives: an anchor file, its definitions, and a file of events for each location."""

from array import array
from collections import Counter as Tally
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import compress
from operator import lt, sub
from pathlib import Path
from typing import Any

from rocmtest.traces.allowance import Allowance
from rocmtest.traces.errors import TraceError
from rocmtest.traces.files import StrPath, gc_paused, read_plain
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
from rocmtest.traces.otf2.events import Attributes, Timeline

__all__ = ["Archive", "parse_archive", "parse_otf2"]


@dataclass(frozen=True)
class Archive:
    definitions: Definitions
    timelines: list[Timeline]
    lost: Tally[str]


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
        timeline = Timeline(location, local, archive.lost, Allowance(events))
        with gc_paused():
            timeline.read(events, read_plain(events), definitions.event_chunk_size)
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
    categories: list[str] = []
    names: list[str] = []
    on_enter: list[Attributes] = []
    on_leave: dict[int, Attributes] = {}
    depths, starts, durations, tracks = (list[int]() for _ in range(4))
    for number, timeline in enumerate(archive.timelines):
        first = len(names)
        categories += timeline.categories()
        names += [region.name for region in timeline.regions]
        on_enter += timeline.on_enter
        on_leave.update((first + visit, each) for visit, each in timeline.on_leave.items())
        depths += timeline.depths
        starts += timeline.starts
        durations.extend(map(sub, timeline.ends, timeline.starts))
        tracks += [number] * len(timeline.regions)
        for visit in timeline.open:
            durations[first + visit] = UNFINISHED
    order = sorted(range(len(starts)), key=starts.__getitem__)

    def ordered(column: list[Any]) -> list[Any]:
        return [column[index] for index in order]

    ts, dur = array("q", ordered(starts)), array("q", ordered(durations))
    slices = Slices(ordered(categories), ordered(names), ordered(depths), ts, dur, ordered(tracks))

    def annotations(index: int) -> Annotations:
        attributes = {**on_enter[order[index]], **on_leave.get(order[index], {})}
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
        (*_flaws(archive.timelines), *losses(archive.lost)),
        archive.definitions.ticks_per_second,
        annotations,
    )


def _track_name(timeline: Timeline) -> str:
    location = timeline.location
    return f"{location.group.name}: {location.name}" if location.group else location.name


def _flaws(timelines: list[Timeline]) -> Iterator[Problem]:
    unfinished: Tally[str] = Tally()
    backwards: Tally[str] = Tally()
    for each in timelines:
        unfinished.update(each.regions[visit].name for visit in each.open)
        backwards.update(r.name for r in compress(each.regions, map(lt, each.ends, each.starts)))
    for name, count in unfinished.items():
        yield Problem(ProblemKind.UNFINISHED, f"{name!r} never ends", count)
    for name, count in backwards.items():
        yield Problem(ProblemKind.NEGATIVE_DURATION, f"{name!r} ends before it starts", count)
