"""OTF2 archives as a DataFrame with one row for each enter that has a leave."""

from collections.abc import Iterator
from typing import Any

from rocmtest.traces.files import gc_paused, read_bytes
from rocmtest.traces.otf2 import Archive, parse_archive
from rocprofiler_sdk.pytest_utils._inputs import Paths, import_pandas, path_list

__all__ = ["OTF2Reader"]

_COLUMNS = ["system_tree_node", "location_group", "location", "region", "attributes"]
_COLUMNS += ["depth", "name", "category", "start_ts", "end_ts"]


class OTF2Reader:
    def __init__(self, filename: Paths) -> None:
        self.filename = path_list(filename)

    def read(self) -> tuple[Any, list[Archive]]:
        """The DataFrame, by location and then in order of leaving; and the decoded archives."""
        pandas = import_pandas()
        with gc_paused():
            archives = [parse_archive(path, read_bytes(path)) for path in self.filename]
            frames = [pandas.DataFrame(list(_rows(each)), columns=_COLUMNS) for each in archives]
        integers = dict.fromkeys(("depth", "start_ts", "end_ts"), "int64")
        return pandas.concat([frame.astype(integers) for frame in frames]), archives


def _rows(archive: Archive) -> Iterator[tuple[Any, ...]]:
    for timeline in archive.timelines:
        group, categories = timeline.location.group, timeline.categories()
        place = (group and group.system_tree_parent, group, timeline.location)
        for visit in timeline.left:
            region, times = timeline.regions[visit], (timeline.starts[visit], timeline.ends[visit])
            attributes = [a for a in (timeline.on_enter[visit], timeline.on_leave.get(visit)) if a]
            depth = timeline.depths[visit]
            yield *place, region, attributes, depth, region.name, categories[visit], *times
